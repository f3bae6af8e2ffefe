"""Finds a study's batches among an account's Prolific studies, by their internal names."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.recruiting.marketplace import Published
from attention_mnist.core.settings.addresses import origin
from attention_mnist.core.study import Study
from attention_mnist.prolific import workspace
from attention_mnist.prolific.client import Client, Forbidden, NotFound
from attention_mnist.prolific.listing import label


def published(client: Client, study: Study) -> list[Published]:
    """Oldest first, and only those that the database does not have. Drafts offer nothing and are left out."""
    with study.database.read() as tx:
        known = {batch.details.get("study_id") for batch in list_batches(tx)}
    rows = [
        (row, place)
        for row, place in _studies(client)
        if (row.get("internal_name") or "").startswith(label(study))
        and row["status"] != "UNPUBLISHED"
        and row["id"] not in known
    ]
    rows.sort(key=lambda pair: pair[0].get("date_created") or "")
    return [_read(client, row, place) for row, place in rows]


def _studies(client: Client) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """In every project, since an older study.toml may not name the one that was used."""
    for each in workspace.workspaces(client):
        for project in workspace.projects(client, each["id"]):
            with suppress(Forbidden, NotFound):  # a colleague's private project
                for row in client.pages(f"projects/{project['id']}/studies/"):
                    yield row, {"workspace_id": each["id"], "project_id": project["id"]}


def _read(client: Client, row: dict[str, Any], place: dict[str, str]) -> Published:
    found = client.get(f"studies/{row['id']}/")
    url = found["external_study_url"]
    codes = {each["code_type"]: each["code"] for each in found["completion_codes"]}
    details: dict[str, Any] = place | {
        "study_id": row["id"],
        "public_url": origin(url),
        "finished_code": codes["COMPLETED"],
        "stopped_code": codes.get("OTHER", ""),
    }
    details["allowed_s"] = round(60 * found["maximum_allowed_time"])
    details["fees"] = asdict(workspace.charged_fees(row, workspace.account_fees(client)))
    return Published(
        urlsplit(url).path.rpartition("/")[2],
        workspace.balance(client, place["workspace_id"])[0],
        int(found["reward"]),
        int(found["total_available_places"]),
        is_open=found["status"] not in ("AWAITING REVIEW", "COMPLETED"),
        details=details,
    )

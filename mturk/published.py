"""Finds a study's batches among an account's HITs, by their annotations."""

import re
from collections import defaultdict
from dataclasses import asdict
from typing import Any
from xml.etree import ElementTree

from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.recruiting.fees import Fees
from attention_mnist.core.recruiting.marketplace import Published
from attention_mnist.core.store.batches import Posting
from attention_mnist.core.study import Study
from attention_mnist.mturk.client import Client
from attention_mnist.mturk.hits import Hit, cents_of, label


def published(client: Client, study: Study, fees: Fees) -> list[Published]:
    """Oldest first."""
    annotation = re.compile(rf"{label(study)} ([0-9a-f]{{8}}) (\S+)")
    by_batch: dict[str, dict[str, Hit]] = defaultdict(dict)
    for hit in sorted(client.pages("list_hits", "HITs"), key=lambda hit: hit["CreationTime"]):
        if ours := annotation.fullmatch(hit.get("RequesterAnnotation", "")):
            by_batch[ours[1]][ours[2]] = hit
    with study.database.read() as tx:
        known = {batch.link_code[:8]: batch for batch in list_batches(tx)}
    found = []
    for start, hits in by_batch.items():
        work = [hit for name, hit in hits.items() if name.startswith("hit-")]
        batch = known.get(start)
        details: dict[str, Any] = {}
        if batch and (batch.status != "draft" or not work):
            link_code = batch.link_code
        elif work:
            link_code, details = _read_terms(client, study, work[0]["HITId"])
        else:
            continue
        found.append(
            Published(
                link_code,
                "USD",
                cents_of(work[0]["Reward"]) if work else 0,
                places=sum(hit["MaxAssignments"] for hit in work),
                is_open=any(hit["HITStatus"] in ("Assignable", "Unassignable") for hit in work),
                details=details | {"fees": asdict(fees)},
                postings=[Posting(name, hit["MaxAssignments"], hit["HITId"]) for name, hit in hits.items()],
            )
        )
    return found


def _read_terms(client: Client, study: Study, hit_id: str) -> tuple[str, dict[str, Any]]:
    hit = client.call("get_hit", HITId=hit_id)["HIT"]
    url = ElementTree.fromstring(hit["Question"]).findtext("{*}ExternalURL", "")
    public_url, _, link_code = url.rpartition("/join/")
    details = {"public_url": public_url, "allowed_s": hit["AssignmentDurationInSeconds"]}
    # Ours is the first that keeps its holders out; the others are from study.toml.
    barring = [
        each for each in hit.get("QualificationRequirements", []) if each["Comparator"] == "DoesNotExist"
    ]
    if (
        barring
        and (type_id := barring[0]["QualificationTypeId"]) not in study.settings.mturk.exclude_qualifications
    ):
        found = client.call("get_qualification_type", QualificationTypeId=type_id)["QualificationType"]
        if found["Name"].startswith(label(study)):
            details["took_part"] = type_id
    return link_code, details

"""Whose money is spent, and what Prolific charges."""

from collections.abc import Iterator
from typing import Any

from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.recruiting.fees import Fees, fees_of
from attention_mnist.core.recruiting.marketplace import Blocked, Quote
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.recruiting import least_seconds
from attention_mnist.core.study import Study
from attention_mnist.prolific.client import Client

MIN_HOURLY_CENTS = {"GBP": 600, "USD": 800}
_SAMPLE_CENTS = 10_000
_MOST_LISTED = 1000
_LONGEST_ALLOWED_S = 1439 * 60


def quote(client: Client, study: Study) -> Quote:
    settings = study.settings.prolific
    workspace_id = _workspace(client, settings.workspace)
    currency, balance_cents = balance(client, workspace_id)
    with study.database.read() as tx:
        drafted = [b for b in list_batches(tx) if b.details.get("own_fees_in") == workspace_id]
    fees = fees_of(drafted[-1]) if drafted else account_fees(client)
    allowed_s = min(settings.seconds_allowed(study.settings.session.estimated_minutes), _LONGEST_ALLOWED_S)
    details = {"workspace_id": workspace_id, "allowed_s": allowed_s}
    least_cents = MIN_HOURLY_CENTS.get(currency, 0)
    return Quote(currency, balance_cents, fees, least_cents, details, list(_obstacles(study.settings)))


def _obstacles(settings: Settings) -> Iterator[str]:
    if settings.check and settings.session.check_attempts < 2:
        yield "Prolific wants two tries at a comprehension check. Set session.check_attempts to 2 or more."
    if least_seconds(settings.session.estimated_minutes) > _LONGEST_ALLOWED_S:
        yield "Prolific allows under 24 hours, too little for session.estimated_minutes. Shorten the session."


def account_fees(client: Client) -> Fees:
    """The calculator takes no workspace, so a workspace may turn out to have another rate."""
    sample = {"reward": _SAMPLE_CENTS, "total_available_places": 1}
    cost_cents = client.change("POST", "study-cost-calculator/", sample, repeatable=True)["total_cost"]
    if not _SAMPLE_CENTS <= cost_cents <= 2 * _SAMPLE_CENTS:
        raise Blocked(
            f"Prolific prices a reward of {_SAMPLE_CENTS} cents at {cost_cents}, which cannot be right."
        )
    return Fees(round(100 * (cost_cents / _SAMPLE_CENTS - 1), 2), spare_cents=1)


def charged_fees(row: dict[str, Any], quoted: Fees) -> Fees:
    """The rate in a listed study's own cost, if it is higher. A lower one may only lack the VAT."""
    reward, cost = row["reward"], (row.get("total_cost") or 0) / row["total_available_places"]
    if not reward <= cost <= 2 * reward or cost <= reward * (1 + quoted.percent / 100) + 1:
        return quoted
    return Fees(round(100 * (cost / reward - 1), 2), spare_cents=1)


def workspaces(client: Client) -> list[dict[str, Any]]:
    return list(client.get("workspaces/", limit=_MOST_LISTED)["results"])


def projects(client: Client, workspace_id: str) -> list[dict[str, Any]]:
    return list(client.get(f"workspaces/{workspace_id}/projects/", limit=_MOST_LISTED)["results"])


def balance(client: Client, workspace_id: str) -> tuple[str, int]:
    reply = client.get(f"workspaces/{workspace_id}/balance/")
    return reply["currency_code"], int(reply["available_balance"])


def project(client: Client, workspace_id: str, name: str) -> str:
    """Always named, because a study without one may be charged to another workspace."""
    if found := _named(projects(client, workspace_id), name):
        return str(found[0]["id"])
    path = f"workspaces/{workspace_id}/projects/"
    return str(client.change("POST", path, {"title": name}, repeatable=False)["id"])


def _workspace(client: Client, name: str) -> str:
    known = workspaces(client)
    matches = _named(known, name) if name else known
    if len(matches) != 1:
        options = ", ".join(f"{each['title']!r} ({each['id']})" for each in matches or known)
        raise Blocked(
            f"Set prolific.workspace in study.toml to the one that should pay: {options or 'none found'}."
        )
    return str(matches[0]["id"])


def _named(entries: list[dict[str, Any]], name: str) -> list[dict[str, Any]]:
    wanted = name.strip().casefold()
    return [each for each in entries if wanted in (each["id"], each["title"].strip().casefold())]

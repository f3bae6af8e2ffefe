"""Whose money is spent, and what Prolific charges."""

from typing import Any

from attention_mnist.core.recruiting.fees import Fees
from attention_mnist.core.recruiting.marketplace import Blocked, Quote
from attention_mnist.core.study import Study
from attention_mnist.prolific.client import Client

MIN_HOURLY_CENTS = {"GBP": 600, "USD": 800}
_SAMPLE_CENTS = 10_000
_MOST_LISTED = 1000


def quote(client: Client, study: Study) -> Quote:
    settings = study.settings.prolific
    workspace_id = _workspace(client, settings.workspace)
    currency, balance_cents = balance(client, workspace_id)
    sample = {"reward": _SAMPLE_CENTS, "total_available_places": 1}
    cost_cents = client.change("POST", "study-cost-calculator/", sample, repeatable=True)["total_cost"]
    if not _SAMPLE_CENTS <= cost_cents <= 2 * _SAMPLE_CENTS:
        raise Blocked(
            f"Prolific prices a reward of {_SAMPLE_CENTS} cents at {cost_cents}, which cannot be right."
        )
    fees = Fees(round(100 * (cost_cents / _SAMPLE_CENTS - 1), 2), spare_cents=1)
    details = {
        "workspace_id": workspace_id,
        "allowed_s": settings.seconds_allowed(study.settings.session.estimated_minutes),
    }
    return Quote(currency, balance_cents, fees, MIN_HOURLY_CENTS.get(currency, 0), details)


def balance(client: Client, workspace_id: str) -> tuple[str, int]:
    reply = client.get(f"workspaces/{workspace_id}/balance/")
    return reply["currency_code"], int(reply["available_balance"])


def project(client: Client, workspace_id: str, name: str) -> str:
    """Always named, because a study without one may be charged to another workspace."""
    path = f"workspaces/{workspace_id}/projects/"
    if found := _named(client.get(path, limit=_MOST_LISTED)["results"], name):
        return str(found[0]["id"])
    return str(client.change("POST", path, {"title": name}, repeatable=False)["id"])


def _workspace(client: Client, name: str) -> str:
    workspaces = client.get("workspaces/", limit=_MOST_LISTED)["results"]
    matches = _named(workspaces, name) if name else workspaces
    if len(matches) != 1:
        options = ", ".join(f"{each['title']!r} ({each['id']})" for each in matches or workspaces)
        raise Blocked(
            f"Set prolific.workspace in study.toml to the one that should pay: {options or 'none found'}."
        )
    return str(matches[0]["id"])


def _named(entries: list[dict[str, Any]], name: str) -> list[dict[str, Any]]:
    wanted = name.strip().casefold()
    return [each for each in entries if wanted in (each["id"], each["title"].strip().casefold())]

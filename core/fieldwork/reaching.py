"""Checks, before anyone is sent there, that the public address serves this study."""

from collections.abc import Mapping
from typing import Any

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.study import Study

TIMEOUT_S = 20


def check_serves(study: Study, public_url: str) -> None:
    code, answer = _ask(public_url, "/health")
    if code != 200 or "study" not in answer:
        raise UserError(
            f"{public_url}/health answered {code}, and not as `attention-mnist serve` does. "
            "Check server.public_url and the proxy in front of the server."
        )
    if answer["study"] != study.id:
        raise UserError(
            f"{public_url} serves another study, or another copy of this one. "
            "Run this command where the server runs, on the folder that it serves."
        )


def check_verifies(batch: Batch, title: str, probe: Mapping[str, str]) -> None:
    """The server has its own environment, which may lack the credentials that this command has."""
    url = batch.details["public_url"]
    code, _ = _ask(url, "/api/arrive", {"link": batch.link_code, "query": dict(probe)})
    if code != 403:
        raise UserError(
            f"The server at {url} cannot check arrivals with {title}, so nothing was published. "
            "Restart it with the same API token in its environment, then launch again."
        )


def _ask(public_url: str, path: str, body: Any = None) -> tuple[int, dict[str, Any]]:
    import httpx

    try:
        reply = httpx.request("POST" if body else "GET", public_url + path, json=body, timeout=TIMEOUT_S)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(
            f"Nothing answers at {public_url} ({error}). Start `attention-mnist serve` there first."
        ) from error
    try:
        return reply.status_code, dict(reply.json())
    except (ValueError, TypeError):
        return reply.status_code, {}

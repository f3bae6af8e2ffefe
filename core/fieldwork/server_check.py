"""Checks, before anyone is sent there, that an address serves a study's very database.

A copy of the folder has the same id and the same links. So a fresh secret is written to the database, and
the server must read it back.
"""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.settings.addresses import is_loopback
from attention_mnist.core.store.database import StoreUnavailable
from attention_mnist.core.store.facts import challenge_fact, drop_fact, set_fact
from attention_mnist.core.study import Study


def require_served_at(study: Study, url: str) -> None:
    challenge, secret = secrets.token_hex(16), secrets.token_hex(16)
    with study.database.write() as tx:
        set_fact(tx, challenge_fact(challenge), secret)
    try:
        reply = _ask(url, challenge)
    finally:
        with suppress(StoreUnavailable), study.database.write() as tx:
            drop_fact(tx, challenge_fact(challenge))
    if reply.get("study") != study.id:
        raise UserError(f"{url} answers, but it does not serve the study {study.folder}.")
    if "answer" not in reply:
        raise UserError(f"{url} did not take the check of its database. Restart `attention-mnist serve`.")
    if reply["answer"] != secret:
        raise UserError(
            f"{url} serves another copy of this study, not {study.database.name}. "
            "Run this command in the folder that is served, or serve this one in its place."
        )


def _ask(url: str, challenge: str) -> dict[str, Any]:
    try:
        answer = httpx.get(
            f"{url.rstrip('/')}/health",
            params={"challenge": challenge},
            timeout=15,
            trust_env=not is_loopback(url),
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(f"Cannot reach {url} ({error}). Is `attention-mnist serve` running there?") from error
    reply = {}
    with suppress(ValueError, TypeError):
        reply = dict(answer.json())
    if not answer.is_success:
        why = f"It says: {reply['problem']!s:.300}" if "problem" in reply else "Is the study served there?"
        raise UserError(f"{url}/health answered {answer.status_code}. {why}")
    return reply


def check_verifies(batch: Batch, title: str, probe: Mapping[str, str]) -> None:
    """The server has its own environment, which may lack the credentials that this command has."""
    url = batch.details["public_url"]
    arrival = {"link": batch.link_code, "query": dict(probe)}
    try:
        reply = httpx.post(f"{url}/api/arrive", json=arrival, timeout=20, trust_env=not is_loopback(url))
    except httpx.HTTPError as error:
        raise UserError(f"Cannot reach {url} ({error}), so nothing was published.") from error
    if reply.status_code != 403:
        raise UserError(
            f"The server at {url} cannot check arrivals with {title}, so nothing was published. "
            "Restart it with the same API token in its environment, then launch again."
        )

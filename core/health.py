"""Asks whether an address serves a study's very database.

A copy of the folder has the same id and the same links. So a fresh secret is written to the database, and
the server must read it back.
"""

import secrets
from contextlib import suppress
from typing import Any

import httpx

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.addresses import is_loopback
from attention_mnist.core.store.database import StoreUnavailable, Transaction
from attention_mnist.core.store.facts import drop_fact, get_fact, set_fact
from attention_mnist.core.study import Study


def require_served_at(study: Study, url: str) -> None:
    challenge, secret = secrets.token_hex(16), secrets.token_hex(16)
    with study.database.write() as tx:
        set_fact(tx, _fact(challenge), secret)
    try:
        reply = _ask(url, challenge)
    finally:
        with suppress(StoreUnavailable), study.database.write() as tx:
            drop_fact(tx, _fact(challenge))
    if reply.get("study") != study.id:
        raise UserError(f"{url} answers, but it does not serve the study {study.folder}.")
    if "answer" not in reply:
        raise UserError(f"{url} did not take the check of its database. Restart `attention-mnist serve`.")
    if reply["answer"] != secret:
        raise UserError(
            f"{url} serves another copy of this study, not {study.database.name}. "
            "Run this command in the folder that is served, or serve this one in its place."
        )


def answer_to(tx: Transaction, challenge: str) -> str | None:
    return get_fact(tx, _fact(challenge)) if challenge.isascii() and challenge.isalnum() else None


def _fact(challenge: str) -> str:
    return f"challenge {challenge}"  # one each, since commands may ask at the same time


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

"""One-time links, and the browsers signed in through them. Only digests of the secrets are stored."""

import hashlib
import secrets
from urllib.parse import urlencode

from attention_mnist.core.store.facts import log_action
from attention_mnist.core.store.logins import (
    Purpose,
    delete_all_logins,
    delete_login,
    has_login,
    insert_login,
)
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

LIFETIME_S: dict[Purpose, int] = {"link": 24 * 3600, "browser": 7 * 24 * 3600}


def login_link(study: Study, url: str, *, kind: str | None = None) -> str:
    """A link that signs one browser in to the dashboard of the server at `url`."""
    with study.database.write() as tx:
        query = {"token": _issue(study, tx, "link")} | ({"kind": kind} if kind else {})
    return f"{url.rstrip('/')}/dashboard/login?{urlencode(query)}"


def is_unused(study: Study, token: str) -> bool:
    """Ask this before `sign_in`, so that a stranger never gets the write lock."""
    return _is_valid(study, token, "link")


def sign_in(study: Study, token: str) -> str | None:
    """Uses up a link's token, and returns the secret for the browser to keep."""
    with study.database.write() as tx:
        if not (has_login(tx, _digest(token), "link", study.clock()) and delete_login(tx, _digest(token))):
            return None
        log_action(tx, "sign in")
        return _issue(study, tx, "browser")


def is_signed_in(study: Study, secret: str) -> bool:
    return _is_valid(study, secret, "browser")


def sign_out(study: Study, secret: str) -> None:
    with study.database.write() as tx:
        delete_login(tx, _digest(secret))


def sign_out_everyone(study: Study) -> None:
    """Also voids the links that have not been used."""
    with study.database.write() as tx:
        delete_all_logins(tx)
        log_action(tx, "sign out", "everyone")


def form_key(secret: str) -> str:
    """Goes in each form. Another site can make a browser send its cookie, but cannot work this out."""
    return _digest(f"form {secret}")


def _issue(study: Study, tx: Transaction, purpose: Purpose) -> str:
    secret = secrets.token_hex(20)
    insert_login(tx, _digest(secret), purpose, study.clock(), LIFETIME_S[purpose])
    return secret


def _is_valid(study: Study, secret: str, purpose: Purpose) -> bool:
    with study.database.read() as tx:
        return has_login(tx, _digest(secret), purpose, study.clock())


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()

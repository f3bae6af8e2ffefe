"""The dashboard's links and signed-in browsers, each known by the digest of its secret."""

from typing import Literal

import sqlalchemy as sa

from attention_mnist.core.store.tables import logins
from attention_mnist.core.store.transaction import Transaction

Purpose = Literal["link", "browser"]

_THIS = logins.c.digest == sa.bindparam("digest")
_EXPIRED = logins.c.expires_at_s <= sa.bindparam("now_s")
_VALID = sa.select(logins.c.digest).where(_THIS, logins.c.purpose == sa.bindparam("purpose"), ~_EXPIRED)


def insert_login(tx: Transaction, digest: str, purpose: Purpose, now_s: float, lifetime_s: float) -> None:
    """Also clears away those that have expired."""
    tx.run(logins.delete().where(_EXPIRED), now_s=now_s)
    tx.insert(logins, digest=digest, purpose=purpose, expires_at_s=now_s + lifetime_s)


def has_login(tx: Transaction, digest: str, purpose: Purpose, now_s: float) -> bool:
    return bool(tx.value(_VALID, digest=digest, purpose=purpose, now_s=now_s))


def delete_login(tx: Transaction, digest: str) -> bool:
    """Of several callers at once, only one gets True."""
    return bool(tx.run(logins.delete().where(_THIS), digest=digest))


def delete_all_logins(tx: Transaction) -> None:
    tx.run(logins.delete())

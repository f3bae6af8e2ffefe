"""Rosters: whose each personal link is. Nothing that shows data reads this, except to mask it."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from attention_mnist.core.store.tables import roster
from attention_mnist.core.store.transaction import Transaction, columns_for


class Listed(NamedTuple):
    """One person on one batch's roster. What the list did not say is empty."""

    batch_id: int
    number: int
    mailing: int
    worker_id: str
    name: str
    first_name: str
    last_name: str
    email: str
    student_id: str
    parameters: str  # JSON

    @property
    def label(self) -> str:
        """Tells two people of one name apart."""
        name, *other = filter(None, (self.name, self.email or self.student_id))
        return f"{name} ({other[0]})" if other else name

    @property
    def spellings(self) -> set[str]:
        """How the person might be named in something that is typed."""
        first, last = self.first_name, self.last_name
        if not (first and last):
            first, _, last = self.name.rpartition(" ")
        turned = {f"{first} {last}", f"{last} {first}", f"{last}, {first}"} if first and last else set()
        written = {self.name, self.email, self.student_id, *turned} - {""}
        return written | set(map(_unaccented, written))


_LISTED = sa.select(*columns_for(Listed, roster)).order_by(roster.c.batch_id, roster.c.number)


def name_key(name: str) -> str:
    """The same for "Zoë Lee" and "LEE, ZOE"."""
    return " ".join(sorted(re.sub(r"[,.'’-]", " ", _unaccented(name).casefold()).split()))


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))


def find_listed(tx: Transaction, **equal: Any) -> list[Listed]:
    return tx.find(Listed, _LISTED, **equal)


def listed_called(tx: Transaction, who: str) -> list[Listed]:
    """By e-mail address, student id or whole name, in either letter case."""
    if not (key := name_key(who)):
        return []
    who = who.strip().lower()
    return [
        each
        for each in find_listed(tx)
        if who in (each.email.lower(), each.student_id.lower(), each.worker_id) or key == name_key(each.name)
    ]


def save_listed(tx: Transaction, rows: Sequence[Listed]) -> None:
    tx.upsert(roster, [row._asdict() for row in rows], update=Listed._fields[2:])


def erase_listed(tx: Transaction, **equal: Any) -> int:
    return tx.delete(roster, **equal)

"""Keeps recruiters' ids and completion codes out of the typed text that pages show."""

from collections.abc import Callable
from functools import cache

from attention_mnist.core.sessions.masking import study_redactor
from attention_mnist.core.store.listings import ids_stamp
from attention_mnist.core.store.transaction import Transaction


class Masking:
    def __init__(self) -> None:
        self._kept: tuple[object, Callable[[str], str]] | None = None

    def for_page(self, tx: Transaction) -> Callable[[str | None], str]:
        """A page without typed text reads nothing."""
        redactor = cache(lambda: self._redactor(tx))
        return lambda typed: redactor()(typed) if typed else ""

    def _redactor(self, tx: Transaction) -> Callable[[str], str]:
        stamp, kept = ids_stamp(tx), self._kept
        if kept is None or kept[0] != stamp:
            self._kept = kept = stamp, study_redactor(tx)
        return kept[1]

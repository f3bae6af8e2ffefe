"""The marks at the end of a study's internal name: whether we stopped it, and when bonuses were last sent.

Prolific takes no idempotency key, and lists a bonus only some time after paying it. The name is the one
thing there that every copy of a database can write and read at once. A database that finds a mark which it
did not write knows that another has been paying.
"""

import re
import secrets

_STOPPED = " stopped"
_MARK = re.compile(r" paid ([0-9]{1,12}-[0-9a-f]{8})$")


def new_mark(time_s: float) -> str:
    """A time of 0 says that nothing has been sent."""
    return f"{int(time_s)}-{secrets.token_hex(4)}"


def time_of(mark: str) -> float:
    return float(mark.partition("-")[0])


def mark_in(name: str | None) -> str | None:
    return found[1] if (found := _MARK.search(name or "")) else None


def is_stopped(name: str | None) -> bool:
    """A stopped study whose places are all taken looks like one that has merely filled."""
    return _STOPPED in (name or "")


def with_mark(name: str, mark: str | None, *, stopped: bool = False) -> str:
    return name + _STOPPED * stopped + (f" paid {mark}" if mark else "")

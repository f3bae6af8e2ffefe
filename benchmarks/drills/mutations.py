"""Seeded damage to a well-formed input."""

import io
import json
import re
import zipfile
from random import Random
from typing import Any

ODD_VALUES: list[Any] = [
    *(None, True, 0, -1, 1.5, 2**31, 2**63, 10**30, 1e308, float("nan"), float("inf")),
    *("", " ", "x", "-1", "1e400", "nan", "\0", "\ud800", "٣", "é" * 5000, "9" * 5000, "../x", "a|b"),
    *([], [[]], [None], ["x"], [1, 2, 3, 4], {}, {"": {}}, {"x": 1}),
]
ODD_WORDS = [
    *(b"", b"0", b"-1", b"1.5", b"1e400", b"nan", b"inf", b"true", b"4294967296", b"9" * 30, b"9" * 5000),
    *(
        b'"',
        b'""',
        b"[]",
        b"{}",
        b"[[]]",
        b"[" * 3000,
        b"<a>",
        b"&x;",
        b"\0",
        b"\xff",
        b"\n",
        b",",
        b"x" * 200_000,
    ),
]
_WORD = re.compile(rb'"[^"\n]*"|[\w.-]+')


def mutate(content: bytes, rng: Random) -> bytes:
    """Mostly within the format's syntax, which reaches deeper than random bytes do."""
    if rng.random() < 0.25 or not content:
        return _bytes(content, rng)
    if content.startswith(b"PK\x03\x04"):
        return _member(content, rng)
    if content[:1] in b"[{":
        return json.dumps(mutate_value(json.loads(content), rng)).encode()
    if b"\0" not in content:
        return _text(content, rng)
    return _bytes(content, rng)


def mutate_value(value: Any, rng: Random) -> Any:
    """Replaces, drops or doubles one part, at any depth."""
    if not isinstance(value, list | dict) or not value or rng.random() < 0.08:
        return rng.choice(ODD_VALUES)
    changed = value.copy()
    key = rng.choice(list(value)) if isinstance(value, dict) else rng.randrange(len(value))
    if (draw := rng.random()) < 0.1:
        del changed[key]
    elif draw < 0.15 and isinstance(changed, list):
        changed.append(value[key])
    else:
        changed[key] = mutate_value(value[key], rng)
    return changed


def _bytes(content: bytes, rng: Random) -> bytes:
    changed = bytearray(content)
    for _ in range(rng.choice((1, 1, 2, 8))):
        near = rng.randrange(min(len(changed), 200) + 1)  # headers and directories lie at the ends
        at = rng.choice((near, len(changed) - near, rng.randrange(len(changed) + 1)))
        match rng.randrange(8):
            case 0:
                del changed[at:]
            case 1:
                del changed[at : at + rng.randint(1, 20)]
            case 2:
                changed[at:at] = rng.randbytes(rng.randint(1, 20))
            case 3:
                changed[at : at + 4] = rng.choice((bytes(4), b"\xff" * 4, b"\x7f\xff\xff\xff"))
            case _:
                changed[at : at + 1] = rng.randbytes(1)
    return bytes(changed)


def _text(content: bytes, rng: Random) -> bytes:
    if rng.random() < 0.25:
        lines = content.splitlines(keepends=True)
        at = rng.randrange(len(lines))
        lines[at : at + 1] = rng.choice(([], [lines[at]] * 2, [rng.choice(lines)]))
        return b"".join(lines)
    words = list(_WORD.finditer(content))
    word = rng.choice(words)
    new = rng.choice(ODD_WORDS) if rng.random() < 0.7 else rng.choice(words)[0]
    return content[: word.start()] + new + content[word.end() :]


def _member(content: bytes, rng: Random) -> bytes:
    """Damages one file of a zip archive, under a checksum that fits."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(packed, "w") as new:
        victim = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, _bytes(old.read(name), rng) if name == victim else old.read(name))
    return packed.getvalue()

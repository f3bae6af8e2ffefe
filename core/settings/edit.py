"""Changes one setting in study.toml, and leaves the comments as they were."""

import json
import re
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import read_text, replacing


def with_server_setting(path: Path, key: str, value: str) -> str:
    """The file's text, with this key of [server] changed or added."""
    text, line = read_text(path), f"{key} = {json.dumps(value, ensure_ascii=False)}"
    wanted = tomllib.loads(text)
    wanted.setdefault("server", {})[key] = value
    for edited in (
        re.sub(rf"""\b{key}\s*=\s*("[^"\n]*"|'[^'\n]*')""", lambda _: line, text),
        re.sub(r"(?m)^\[server\].*", lambda header: f"{header[0]}\n{line}", text),
        f"{text}\n[server]\n{line}\n",
    ):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(edited) == wanted:
                return edited
    raise UserError(f"Cannot edit {path}. Write {line} under [server] yourself, and run this again.")


def rewrite_settings(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
        shutil.copymode(path, scratch)

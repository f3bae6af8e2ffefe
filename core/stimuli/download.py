"""Fetches MNIST and EMNIST with torchvision's addresses, checksums and progress display.

Its own `download=True` unpacks all of EMNIST and can leave half a file, so the unpacking is done here.
"""

import gzip
import shutil
import socket
import sys
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path
from typing import IO

from attention_mnist.core.errors import UserError, require_torch
from attention_mnist.core.files import replacing

STALL_LIMIT_S = 30.0


def fetch_mnist(file: Path) -> None:
    require_torch("Downloading MNIST")
    from torchvision.datasets import MNIST

    packed = file.with_name(f"{file.name}.gz")
    _download([mirror + packed.name for mirror in MNIST.mirrors], packed, dict(MNIST.resources)[packed.name])
    _unpack(packed, file)


def fetch_emnist(file: Path) -> None:
    member = f"gzip/{file.name}.gz"
    if (file.parent / member).is_file():  # some browsers unzip what they download
        _unpack(file.parent / member, file)
        return
    require_torch("Downloading EMNIST")
    from torchvision.datasets import EMNIST

    archive = file.with_name("gzip.zip")
    _download([EMNIST.url], archive, EMNIST.md5)
    with zipfile.ZipFile(archive) as opened, opened.open(member) as packed:
        _unpack(packed, file)


def _download(urls: list[str], target: Path, md5: str) -> None:
    from torchvision.datasets.utils import check_integrity

    if check_integrity(target, md5):
        return
    failures = []
    for url in urls:
        print(f"Downloading {url}", file=sys.stderr)
        try:
            _download_whole(url, target, md5)
        except (OSError, RuntimeError, HTTPException) as error:
            failures.append(str(error).rstrip("."))
        else:
            return
    stale = " The file there now has the wrong checksum." if target.exists() else ""
    raise UserError(
        f"Could not download {target.name} ({failures[0]}).\n"
        f"Get {urls[0]} by hand, save it as {target} and run this again.{stale}"
    )


def _download_whole(url: str, target: Path, md5: str) -> None:
    from torchvision.datasets.utils import download_url

    usual_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(STALL_LIMIT_S)  # torchvision sets none, and would wait for ever
    try:
        with replacing(target) as scratch:
            download_url(url, scratch.parent, scratch.name, md5)
    finally:
        socket.setdefaulttimeout(usual_timeout)


def _unpack(packed: Path | IO[bytes], file: Path) -> None:
    try:
        with replacing(file) as scratch, gzip.open(packed) as source, scratch.open("wb") as unpacked:
            shutil.copyfileobj(source, unpacked)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{packed} is damaged ({error}). Delete it and run this again.") from error

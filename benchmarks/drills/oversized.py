"""Huge files, and small ones that unpack to a huge size, are given to their readers under a memory cap."""

import io
import os
import resource
import struct
import time
import warnings
import zipfile
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from attention_mnist.core.errors import UserError
from benchmarks.drills.formats import Sample
from benchmarks.drills.processes import status_number
from benchmarks.drills.report import Report

HEADROOM_MB = 512
QUICK_CPU_S = 2
_HUGE_BYTES = 8 * 2**30


def _huge(file: Path) -> None:
    """Sparse, so it takes no room on the disk."""
    with file.open("wb") as opened:
        opened.truncate(_HUGE_BYTES)


def _pixel_bomb(file: Path) -> None:
    """A PNG that declares 60,000 pixels a side."""
    header = b"IHDR" + struct.pack(">2I", 60_000, 60_000) + (whole := file.read_bytes())[24:29]
    file.write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])


def _zip_bomb(file: Path) -> None:
    with zipfile.ZipFile(file) as old:
        others = {name: old.read(name) for name in old.namelist() if name != "images.npy"}
    file.write_bytes(_packed_zeros())
    with zipfile.ZipFile(file, "a") as new:
        for name, content in others.items():
            new.writestr(name, content)


@cache
def _packed_zeros() -> bytes:
    """An archive with an array that is larger than the cap once unpacked."""
    megabytes, header, packed = HEADROOM_MB + 128, io.BytesIO(), io.BytesIO()
    shape = {"descr": "|u1", "fortran_order": False, "shape": (megabytes, 1024, 1024)}
    np.lib.format.write_array_header_1_0(header, shape)
    with (
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
        new.open("images.npy", "w") as member,
    ):
        member.writelines([header.getvalue(), *[bytes(2**20)] * megabytes])
    return packed.getvalue()


def _entity_bomb(file: Path) -> None:
    """XML whose entities expand a billion times."""
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    file.write_text(f'<!DOCTYPE annotation [<!ENTITY e0 "ink">{entities}]><annotation>&e9;</annotation>')


_BOMBS: dict[str, Callable[[Path], None]] = {".png": _pixel_bomb, ".npz": _zip_bomb, ".xml": _entity_bomb}


def oversized_files(sample: Sample) -> Report:
    """Each kind of file in the sample in turn. This process is capped while it reads."""
    report, times_s = Report(), []
    for file in {(file.parent, file.suffix): file for file in sample.files}.values():
        whole = file.read_bytes()
        for enlarge in filter(None, (_huge, _BOMBS.get(file.suffix))):
            enlarge(file)
            with warnings.catch_warnings(action="ignore"):
                outcome, spent_s = _capped(sample.read)
            file.write_bytes(whole)
            times_s.append(spent_s)
            report.require(
                outcome == "refused" and spent_s < QUICK_CPU_S,
                f"{file.name}, {enlarge.__name__}: {outcome} after {spent_s:.1f} s",
            )
    report.figures = {"oversized files": len(times_s), "slowest refusal, CPU s": max(times_s)}
    return report


def _capped(read: Callable[[], object]) -> tuple[str, float]:
    memory = (status_number(os.getpid(), "VmData") + HEADROOM_MB * 1024) * 1024
    caps = {resource.RLIMIT_DATA: memory, resource.RLIMIT_FSIZE: HEADROOM_MB * 2**20}  # a copy fills the disk
    usual, start_s = {what: resource.getrlimit(what) for what in caps}, time.process_time()
    for what, cap in caps.items():
        resource.setrlimit(what, (cap, usual[what][1]))
    try:
        read()
        outcome = "accepted"
    except UserError as error:
        outcome = "ran out of memory" if isinstance(error.__cause__, MemoryError) else "refused"
    except Exception as fault:  # noqa: BLE001 - this is what the drill looks for
        outcome = f"{fault!r:.100}"
    finally:
        for what, limits in usual.items():
            resource.setrlimit(what, limits)
    return outcome, time.process_time() - start_s

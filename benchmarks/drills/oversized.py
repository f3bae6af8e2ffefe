"""Huge files, and small ones that unpack to a huge size, are given to their readers under a memory cap."""

import io
import multiprocessing
import os
import resource
import struct
import time
import warnings
import zipfile
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from attention_mnist.core.errors import UserError
from benchmarks.drills.formats import FORMATS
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
    """An array of zeros that is larger than the cap once unpacked."""
    megabytes, header = HEADROOM_MB + 128, io.BytesIO()
    shape = {"descr": "|u1", "fortran_order": False, "shape": (megabytes, 1024, 1024)}
    np.lib.format.write_array_header_1_0(header, shape)
    with zipfile.ZipFile(file) as old:
        others = {name: old.read(name) for name in old.namelist() if name != "images.npy"}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
        for name, content in others.items():
            new.writestr(name, content)
        with new.open("images.npy", "w") as member:
            member.writelines([header.getvalue(), *[bytes(2**20)] * megabytes])


def _entity_bomb(file: Path) -> None:
    """XML whose entities expand a billion times."""
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    file.write_text(f'<!DOCTYPE annotation [<!ENTITY e0 "ink">{entities}]><annotation>&e9;</annotation>')


_BOMBS: dict[str, Callable[[Path], None]] = {".png": _pixel_bomb, ".npz": _zip_bomb, ".xml": _entity_bomb}


def oversized_files(folder: Path) -> Report:
    """In a process of its own, which alone is capped."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(_try_every_format, folder).result()


def _try_every_format(folder: Path) -> Report:
    warnings.simplefilter("ignore")
    report, times_s = Report(), []
    for number, (name, make) in enumerate(FORMATS.items()):
        (folder / str(number)).mkdir()
        sample = make(folder / str(number))
        sample.read()
        for file in {file.suffix: file for file in sample.files}.values():
            whole = file.read_bytes()
            for enlarge in filter(None, (_huge, _BOMBS.get(file.suffix))):
                enlarge(file)
                outcome, spent_s = _capped(sample.read)
                file.write_bytes(whole)
                times_s.append(spent_s)
                report.require(
                    outcome == "refused" and spent_s < QUICK_CPU_S,
                    f"{name}, {file.name}, {enlarge.__name__}: {outcome} after {spent_s:.1f} s",
                )
    report.figures = {"files": len(times_s), "slowest refusal, CPU s": max(times_s)}
    return report


def _capped(read: Callable[[], object]) -> tuple[str, float]:
    usual, start_s = resource.getrlimit(resource.RLIMIT_DATA), time.process_time()
    cap = (status_number(os.getpid(), "VmData") + HEADROOM_MB * 1024) * 1024
    resource.setrlimit(resource.RLIMIT_DATA, (cap, usual[1]))
    try:
        read()
        outcome = "accepted"
    except UserError as error:
        outcome = "ran out of memory" if isinstance(error.__cause__, MemoryError) else "refused"
    except Exception as fault:  # noqa: BLE001 - this is what the drill looks for
        outcome = f"{fault!r:.100}"
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, usual)
    return outcome, time.process_time() - start_s

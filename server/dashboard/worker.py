"""The process that `Jobs` starts: python -m attention_mnist.server.dashboard.worker STUDY JOB KIND [...]"""

import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from attention_mnist import analysis
from attention_mnist.analysis.quality.stored import refresh_flags
from attention_mnist.core.errors import UserError
from attention_mnist.core.study import Study


def main(folder: str, job: str, kind: str, *options: Any) -> None:
    if job == "export":
        _write_export(folder, kind, *options)
        return
    with Study.open(folder) as study:
        refresh_flags(study, kind)


def _write_export(folder: str, kind: str, format: Any, free_text: str = "") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / f"{Path(folder).name}-{kind}-{format}"
        analysis.export(folder, out, format, kind=kind, free_text=bool(free_text))
        with zipfile.ZipFile(sys.stdout.buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for path in sorted(out.rglob("*")):
                archive.write(path, path.relative_to(scratch))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (UserError, OSError) as error:
        sys.exit(" ".join(str(error).split()))

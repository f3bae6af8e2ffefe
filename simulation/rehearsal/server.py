"""The production server for a rehearsal: on loopback, without the dashboard or background jobs."""

import logging
import os
import signal
import sys
import threading
from functools import partial
from pathlib import Path

from attention_mnist.server.run import Site, claim_port, run_site


def build(folder: Path, port: int) -> Site:
    from attention_mnist.server.app import create_app
    from attention_mnist.simulation.rehearsal.study import RehearsalStudy, recruiters

    study = RehearsalStudy.open(folder)
    app = create_app(study, recruiters())
    return Site(app, study, lambda: print(f"http://127.0.0.1:{port}", flush=True))


def _stop_when_input_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_when_input_closes, daemon=True).start()
    free_port = claim_port("127.0.0.1", 0)
    run_site(partial(build, Path(sys.argv[1]), free_port), "127.0.0.1", free_port, log_level=logging.ERROR)

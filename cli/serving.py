"""`serve` and `pilot` as Python calls. In a script, call them under `if __name__ == "__main__":`."""

import logging
import tomllib
import webbrowser
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from attention_mnist.cli.output import working
from attention_mnist.core.errors import UserError
from attention_mnist.core.files import read_text
from attention_mnist.server.run import Site, claim_port, run_site

if TYPE_CHECKING:
    from flask import Flask

    from attention_mnist.core.study import Study

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8000
PILOT_STUDY = Path("pilot-study")
_OPENING = "Opening the study"  # the first time, that copies its pictures into the database


def serve(folder: str | Path, *, host: str = LOOPBACK, port: int = DEFAULT_PORT) -> None:
    port = claim_port(host, port)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    run_site(partial(_public_site, Path(folder), url), host, port, processes=_processes(Path(folder)))


def pilot(
    folder: str | Path | None = None,
    *,
    port: int | None = None,
    browser: bool = True,
    whole_session: bool = False,
    condition: str = "",
) -> Path:
    """Serves a pilot on this machine until interrupted. Returns the study's folder."""
    port = _usual_or_free_port() if port is None else claim_port(LOOPBACK, port)
    site = partial(_pilot_site, folder, f"http://{LOOPBACK}:{port}", browser, whole_session, condition)
    run_site(site, LOOPBACK, port, log_level=logging.WARNING)
    return Path(folder or PILOT_STUDY)


def _processes(folder: Path) -> int:
    """On PostgreSQL, one process works while the other waits for the database. SQLite has one writer.

    The settings are only glanced at, since reading them in full would cost this process 30 MB.
    """
    with suppress(UserError, OSError, ValueError, LookupError, TypeError, RecursionError):
        if "://" in tomllib.loads(read_text(folder / "study.toml"))["server"]["database"]:
            return 2
    return 1


def _usual_or_free_port() -> int:
    try:
        return claim_port(LOOPBACK, DEFAULT_PORT)  # the same address as last time lets an open page carry on
    except UserError:
        return claim_port(LOOPBACK, 0)


@working(_OPENING)
def _public_site(folder: Path, url: str) -> Site:
    from attention_mnist.core.study import Study

    study = Study.open(folder)
    return Site(_tended_app(study), study, lambda: click.echo(f"Serving {folder} at {url}"))


@working(_OPENING)
def _pilot_site(
    folder: str | Path | None, url: str, browser: bool, whole_session: bool, condition: str
) -> Site:
    from attention_mnist.core.sessions.pilot_batch import pilot_batch
    from attention_mnist.core.study import Study
    from attention_mnist.server.dashboard.logins import login_link

    if folder is None and not (PILOT_STUDY / "study.toml").exists():
        Study.create(PILOT_STUDY)
    study = Study.open(folder or PILOT_STUDY)
    batch = pilot_batch(study, whole_session=whole_session, condition=condition)
    path, dashboard = batch.path, login_link(study, url, kind="pilot")

    def announce() -> None:
        if design := batch.terms.design:
            more = "" if condition else ". Choose one with --condition."
            click.echo(f"Conditions: {', '.join(design.by_name)}{more}")
        click.echo(f"Take part: {url}{path}")
        click.echo(f"Dashboard (a one-time link): {dashboard}")
        click.echo("Each step is saved as you make it. Press Ctrl+C to stop.")
        if browser:
            webbrowser.open(url + path)

    return Site(_tended_app(study, home=path), study, announce)


def _tended_app(study: "Study", home: str | None = None) -> "Flask":
    from attention_mnist.cli.recruiters import recruiters_for
    from attention_mnist.core.store.integrity import require_whole
    from attention_mnist.server.app import create_app
    from attention_mnist.server.background import BackgroundWork

    if study.database.path:
        require_whole(study.database)  # a step stored in a damaged file may never be read back
    app = create_app(study, recruiters := recruiters_for(study), home=home)
    BackgroundWork(study, recruiters).start()
    return app

from pathlib import Path

import click

from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json, working

COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}


@click.command("doctor")
@study_argument
@json_option
def command(study: Path, as_json: bool) -> None:
    """Check settings, stimuli, database, disk and public URL.

    After `deploy`, also the service, the certificate and the backups.
    """
    from attention_mnist.core.doctor import examine

    with working("Checking"):
        findings = examine(study)
    healthy = all(finding.verdict != "fault" for finding in findings)
    if as_json:
        print_json({"ok": healthy, "findings": [finding._asdict() for finding in findings]})
    else:
        for subject, verdict, message in findings:
            click.echo(f"{click.style(f'{verdict:<5}', fg=COLOURS[verdict])} {subject:<11} {message}")
    raise SystemExit(0 if healthy else 1)

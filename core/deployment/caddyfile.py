"""Our parts of the Caddyfile. Each lies between two marks, and all else in the file stays as it is."""

import re
import tempfile
from pathlib import Path

from attention_mnist.core.deployment import machine
from attention_mnist.core.deployment.record import Deployment
from attention_mnist.core.errors import UserError

CADDYFILE = "/etc/caddy/Caddyfile"

_BEGIN, _END = "# attention-mnist begins:", "# attention-mnist ends:"
# Even with no access log, Caddy logs the address and the link of a request that fails. Only a global option
# can stop that. What it says about certificates is still logged.
_LOG = f"""\t{_BEGIN} log
\tlog attention-mnist {{
\t\tinclude http.log.error http.handlers.reverse_proxy http.stdlib
\t\toutput discard
\t}}
\t{_END} log
"""
_GLOBAL_OPTIONS = re.compile(r"\A\ufeff?(?:\s|#.*\n)*\{[ \t]*(?:#.*)?\r?\n")
_NO_OPTIONS = "{\n}\n\n"


def with_site(text: str, deployment: Deployment) -> str:
    if not _part("log").search(text):
        if not _GLOBAL_OPTIONS.match(text):
            text = _NO_OPTIONS + text.removeprefix("\ufeff")
        text = _GLOBAL_OPTIONS.sub(lambda opening: opening[0] + _LOG, text)
    site = f"""{_BEGIN} {deployment.domain}
{deployment.domain} {{
\theader Strict-Transport-Security "max-age=31536000"
\treverse_proxy 127.0.0.1:{deployment.port} {{
\t\t# Someone who comes during a restart waits for it.
\t\tlb_try_duration 10s
\t}}
}}
{_END} {deployment.domain}
"""
    text, found = _part(deployment.domain).subn(lambda _: site, text)
    return text if found else text + "\n" * (not text.endswith("\n")) + site


def without_site(text: str, domain: str) -> str:
    text = _part(domain).sub("", text)
    if text.count(_BEGIN) == 1:  # that was the last study
        text = _part("log").sub("", text).removeprefix(_NO_OPTIONS)
    return text


def require_valid(text: str) -> None:
    """`adapt` only reads, so it starts nothing and asks for no certificate."""
    file = machine.path(CADDYFILE)
    with tempfile.NamedTemporaryFile(dir=file.parent, prefix=".") as trial:  # there, for its imports' sake
        Path(trial.name).write_bytes(text.encode(errors="surrogateescape"))
        try:
            machine.run("caddy", "adapt", "--adapter=caddyfile", "--config", trial.name)
        except UserError as error:
            raise UserError(
                f"Caddy would not take {file} with the study in it, so nothing was changed. "
                f"{str(error).replace(trial.name, file.name)}\n"
                "Each site needs braces, global options must be in that file, and the name must be free."
            ) from error


def load(text: str) -> None:
    """Puts the file back if Caddy refuses it, or the next reboot would take every site down."""
    file = machine.path(CADDYFILE)
    before = machine.read(file)
    machine.write(file, text)
    try:
        machine.run("systemctl", "reload-or-restart", "caddy.service")
    except UserError as error:
        machine.write(file, before)
        raise UserError(
            f"Caddy did not start, and {file} is as it was. See `journalctl -u caddy`."
        ) from error


def _part(name: str) -> re.Pattern[str]:
    mark = rf" {re.escape(name)}\r?$"
    return re.compile(rf"^[ \t]*{_BEGIN}{mark}.*?{_END}{mark}\n?", re.MULTILINE | re.DOTALL)

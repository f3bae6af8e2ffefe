"""A Flask app that serves these templates and files, with the headers that every page of ours carries."""

import gzip
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from flask import Flask, Response, request
from werkzeug.exceptions import BadRequest

_SMALLEST_TO_COMPRESS = 600


def frontend_app() -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 1024 * 1024
    app.before_request(_refuse_a_malformed_host)
    app.after_request(_protect)
    app.after_request(_compress)
    app.after_request(_close_static_file)
    return app


@cache
def participant_modules(page: str) -> list[str]:
    """All that a task's page.js can import: the rest of its folder, and the modules of every session."""
    static = Path(__file__).with_name("static")
    found = (
        f"{folder}/{path.name}" for folder in ("participant", page) for path in (static / folder).glob("*.js")
    )
    return sorted(set(found) - {"participant/browser.js", f"{page}/page.js"})


def content_security_policy(*, frame_ancestors: Sequence[str] = (), form_targets: Sequence[str] = ()) -> str:
    ancestors = " ".join(frame_ancestors) or "'none'"
    return (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data: blob:; base-uri 'none'; "
        f"form-action 'self' {' '.join(form_targets)}; frame-ancestors {ancestors}"
    )


def _refuse_a_malformed_host() -> None:
    """Flask would do so only after the other hooks, whose pages cannot build a link without a host."""
    if isinstance(request.routing_exception, BadRequest):
        raise request.routing_exception


def _protect(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", content_security_policy())
    response.headers.setdefault("Referrer-Policy", "no-referrer")
    response.headers.setdefault("X-Content-Type-Options", "nosniff")
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _close_static_file(response: Response) -> Response:
    """They are small. Werkzeug's own server would leave one open if the browser left while it was sent."""
    if request.endpoint == "static":
        response.direct_passthrough = False
        response.make_sequence()
        response.close()
    return response


def _compress(response: Response) -> Response:
    """Static files and the participant's page. Not pages with secrets, whose size could give them away."""
    if request.endpoint not in ("static", "pages.join") or response.status_code != 200:
        return response
    response.vary.add("Accept-Encoding")
    if request.accept_encodings["gzip"] and (response.content_length or 0) > _SMALLEST_TO_COMPRESS:
        response.set_data(_gzipped(response.get_data()))
        response.content_encoding = "gzip"
    return response


@lru_cache(maxsize=64)
def _gzipped(content: bytes) -> bytes:
    return gzip.compress(content, mtime=0)

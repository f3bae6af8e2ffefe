"""Serves an activity on loopback, behind an address that cannot be guessed."""

import io
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from flask import Blueprint, Response, abort, jsonify, render_template, request
from PIL import Image
from pydantic import ValidationError
from werkzeug.serving import WSGIRequestHandler, make_server

from attention_mnist.core.errors import UserError
from attention_mnist.frontend.serving import frontend_app
from attention_mnist.turing.fields import first_problem
from attention_mnist.turing.folders import read_image
from attention_mnist.turing.web.view import Action, Activity, View

_LARGEST_SIDE_PX = 2400


class _Unlogged(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """The address is the secret."""


class Site:
    """`with Site(activity) as site:` serves `site.url`. `site.finished` is set once the last view is sent."""

    def __init__(self, activity: Activity, *, port: int = 0) -> None:
        self.finished = threading.Event()
        secret = secrets.token_urlsafe(24)
        app = frontend_app()
        app.register_blueprint(blueprint(activity, self.finished.set), url_prefix=f"/{secret}")
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise UserError(
                f"Port {port} is taken or not allowed. Leave --port out to get a free one."
            ) from error
        with listener:
            port = listener.getsockname()[1]
            self._server = make_server(
                "127.0.0.1", port, app, threaded=True, request_handler=_Unlogged, fd=listener.fileno()
            )
        self.url = f"http://127.0.0.1:{port}/{secret}/"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._thread.join()


def serve(
    activity: Activity, *, port: int = 0, browser: bool = True, say: Callable[[str], None] = print
) -> None:
    """Returns on Ctrl+C, or when a taker has finished. An operator may still want to undo."""
    with suppress(KeyboardInterrupt), Site(activity, port=port) as site:
        say(f"Open {site.url}\nEach answer is stored at once. Ctrl+C stops, and the same command resumes.")
        if browser:
            threading.Thread(target=webbrowser.open, args=(site.url,), daemon=True).start()
        end = site.finished if activity.role == "taker" else threading.Event()
        while not end.wait(0.2):  # on Windows, Ctrl+C does not interrupt an endless wait
            pass


def blueprint(activity: Activity, on_finished: Callable[[], None]) -> Blueprint:
    pages = Blueprint("turing", __name__)

    def reply(view: View) -> Response:
        response = jsonify(view)
        if view.get("finished"):
            response.call_on_close(on_finished)
        return response

    @pages.get("/")
    def page() -> str:
        return render_template("turing/page.html", operator=activity.role == "operator")

    @pages.get("/view")
    def view() -> Response:
        return reply(activity.view())

    @pages.post("/action")
    def act() -> Response:
        return reply(activity.act(Action.model_validate_json(request.get_data())))

    @pages.get("/image/<int:scene>")
    def image(scene: int) -> Response:
        if scene >= len(activity.images):
            abort(404)
        # The pixels that a system gets, without the file's name or metadata, which could hold answers.
        picture, content = Image.fromarray(read_image(activity.images[scene])), io.BytesIO()
        picture.thumbnail((_LARGEST_SIDE_PX, _LARGEST_SIDE_PX))
        picture.save(content, "BMP")  # on loopback, compressing costs more than it saves
        return Response(content.getvalue(), mimetype="image/bmp")

    @pages.errorhandler(ValidationError)
    def malformed(error: ValidationError) -> tuple[View, int]:
        return {"error": first_problem(error)}, 400

    @pages.errorhandler(UserError)
    def refused(error: UserError) -> tuple[View, int]:
        return {"error": str(error)}, 409

    return pages

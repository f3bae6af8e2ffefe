"""Serves the operator's page on loopback, behind an address that cannot be guessed."""

import io
import secrets
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from flask import Blueprint, Response, abort, render_template, request
from PIL import Image
from pydantic import ValidationError

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.picture_files import quiet_pillow, read_picture
from attention_mnist.frontend.serving import frontend_app
from attention_mnist.turing.fields import first_problem
from attention_mnist.turing.loopback import on_loopback
from attention_mnist.turing.web.operating import Action, Operating
from attention_mnist.turing.web.view import View

_LARGEST_SIDE_PX = 2400


@contextmanager
def site(operating: Operating, port: int = 0) -> Iterator[str]:
    """Yields the page's address."""
    secret = secrets.token_urlsafe(24)
    app = frontend_app()
    app.register_blueprint(_blueprint(operating), url_prefix=f"/{secret}")
    with quiet_pillow(), on_loopback(app, port) as address:
        yield f"{address}/{secret}/"


def serve(
    operating: Operating, *, port: int = 0, browser: bool = True, say: Callable[[str], None] = print
) -> None:
    """Returns on Ctrl+C only, since an operator who has finished may still want to undo."""
    with suppress(KeyboardInterrupt), site(operating, port) as url:
        say(f"Open {url}\nEach answer is stored at once. Ctrl+C stops, and the same command resumes.")
        if browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        while True:
            time.sleep(1)


def _blueprint(operating: Operating) -> Blueprint:
    pages = Blueprint("turing", __name__)

    @pages.get("/")
    def page() -> str:
        return render_template("turing/page.html")

    @pages.get("/view")
    def view() -> View:
        return operating.view()

    @pages.post("/action")
    def act() -> View:
        return operating.act(Action.model_validate_json(request.get_data()))

    @pages.get("/image/<int:scene>")
    def image(scene: int) -> Response:
        if scene >= len(operating.images):
            abort(404)
        # The pixels that takers get, which a browser might draw otherwise from the file itself.
        picture, content = Image.fromarray(read_picture(operating.images[scene])), io.BytesIO()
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

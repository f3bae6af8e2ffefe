"""What a trial shows, as a PNG."""

import base64
import io

from attention_mnist.core.sessions.states import State
from attention_mnist.core.task import OutOfOrder


def canvas_png(state: State) -> bytes:
    """Drawn from the very state that the page gets, so it cannot show more."""
    from PIL import Image

    if not (trial := state.get("trial")):
        raise OutOfOrder("No trial is under way.")
    cells = Image.frombytes("L", (trial["cols"], trial["rows"]), base64.b64decode(trial["canvas"]))
    size = (cells.width * trial["cell_px"], cells.height * trial["cell_px"])
    png = io.BytesIO()
    cells.resize(size, Image.Resampling.NEAREST).save(png, "PNG")
    return png.getvalue()

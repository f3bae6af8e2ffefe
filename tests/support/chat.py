"""A stand-in for a chat API on loopback, and the manual's examples as files."""

import base64
import io
import json
import re
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from support.data import CHECKOUT

MANUAL = (CHECKOUT / "docs" / "own-models.md").read_text(encoding="utf-8")
KEY = "dummy-key-0123456789"


@contextmanager
def own_code(folder, monkeypatch):
    """Works in a folder with the manual's files, and forgets its modules afterwards."""
    for name, code in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", MANUAL, re.DOTALL):
        (folder / name).write_text(code, encoding="utf-8")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("API_KEY", KEY)
    monkeypatch.setenv("ATTENTION_MNIST_CACHE", str(folder / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("attention_mnist.core.runs.PAUSES_S", (0, 0, 0))
    yield
    for file in folder.glob("*.py"):
        sys.modules.pop(file.stem, None)


def manuals_command(start, url):
    line = re.search(rf"(?m)^attention-mnist ({start}.*)", MANUAL)[1]
    return line.replace("http://127.0.0.1:8000/v1", url).split()


@contextmanager
def chat_api(reply_to):
    """Yields its address, and a list of the picture and the text of each call."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert (self.path, self.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            image, text = body["messages"][0]["content"]
            png = base64.b64decode(image["image_url"]["url"].partition(",")[2])
            calls.append(call := (Image.open(io.BytesIO(png)), text["text"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": reply_to(*call)}}]}).encode())

        def log_message(self, *parts):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", calls
        finally:
            server.shutdown()

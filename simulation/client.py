"""The participant API from the outside, with the page's habit of retrying."""

import http.client
import time
from typing import Any
from urllib.parse import urlsplit

import orjson

from attention_mnist.core.errors import UserError


class Rejected(UserError):
    """The server said no, and would say so again."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class ApiClient:
    """One kept-alive connection. It uses http.client, since a crowd shares the server's processor."""

    def __init__(self, url: str, *, patience_s: float = 30) -> None:
        parts = urlsplit(url)
        connection = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        self._connection = connection(parts.netloc, timeout=patience_s)
        self._patience_s = patience_s
        self._headers = {"Content-Type": "application/json"}
        self.token = ""
        self.retries = 0

    def close(self) -> None:
        self._connection.close()

    def call(self, name: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """Posts the body, or with none, gets. A token in the reply is used from then on."""
        reply: dict[str, Any] = orjson.loads(self.fetch(name, body))
        if "token" in reply:
            self.token = reply["token"]
            self._headers["Authorization"] = f"Bearer {self.token}"
        return reply

    def fetch(self, name: str, body: dict[str, Any] | None = None) -> bytes:
        """The reply as it came, which may be a picture."""
        give_up_at_s, pause_s = time.monotonic() + self._patience_s, 0.02
        while True:
            try:
                return self._call_once(name, body)
            except (OSError, http.client.HTTPException) as error:
                self.close()
                if time.monotonic() > give_up_at_s:
                    raise UserError(f"The server gave no answer to /api/{name}: {error}") from error
            self.retries += 1
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, 1)

    def _call_once(self, name: str, body: dict[str, Any] | None) -> bytes:
        method, content = ("GET", None) if body is None else ("POST", orjson.dumps(body))
        self._connection.request(method, f"/api/{name}", content, self._headers)
        response = self._connection.getresponse()
        content = response.read()
        if response.status >= 500 or response.status == 429:
            raise http.client.HTTPException(f"status {response.status}")
        if response.status != 200:
            refusal = orjson.loads(content)
            raise Rejected(refusal["error"], refusal["message"])
        return content

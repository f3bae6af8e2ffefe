"""Prolific's API, with each failure sorted by whether it may have had an effect."""

import itertools
import logging
import os
import ssl
from collections.abc import Iterator
from functools import cache
from typing import Any

import httpx

from attention_mnist.core.recruiting.marketplace import (
    Account,
    Blocked,
    Declined,
    InDoubt,
    MarketplaceError,
    Throttled,
    retrying,
    scrubbed,
)
from attention_mnist.core.settings.addresses import is_loopback

TOKEN_VARIABLE = "PROLIFIC_API_TOKEN"
PAGE_SIZE = 100

logging.getLogger("httpx").setLevel(logging.WARNING)  # it would log each address, submission id and all


class NotFound(Declined):
    pass


class Forbidden(Declined):
    pass


class Client:
    def __init__(self, account: Account, timeout_s: float = 60) -> None:
        self.account = account
        self._token = "stand-in" if account.stand_in else os.environ.get(TOKEN_VARIABLE, "").strip()
        if not self._token:
            raise Blocked(f"Set {TOKEN_VARIABLE} to an API token from your Prolific account's settings.")
        if not (self._token.isascii() and self._token.isprintable()):
            raise Blocked(f"{TOKEN_VARIABLE} holds characters that no token has. Copy it again.")
        self._http = httpx.Client(
            base_url=account.api_url,
            headers={"Authorization": f"Token {self._token}"},
            timeout=timeout_s,
            verify=_certificates(),
            trust_env=not is_loopback(account.api_url),
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        return retrying(
            lambda: self.send("GET", path, query=query), self.account.first_wait_s, repeatable=True
        )

    def change(self, method: str, path: str, body: Any, *, repeatable: bool) -> Any:
        return retrying(
            lambda: self.send(method, path, body), self.account.first_wait_s, repeatable=repeatable
        )

    def pages(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """By page number, so that the token never follows a link to another host."""
        seen: set[str] = set()
        for page in itertools.count(1):
            try:
                reply = self.get(path, page=page, page_size=PAGE_SIZE, **query)
            except NotFound:
                if page == 1:
                    raise
                return
            new = [row for row in reply["results"] if row["id"] not in seen]
            seen.update(row["id"] for row in new)
            yield from new
            if not new or ("_links" in reply and not (reply["_links"].get("next") or {}).get("href")):
                return

    def send(self, method: str, path: str, body: Any = None, query: dict[str, Any] | None = None) -> Any:
        """One request, sent once."""
        try:
            reply = self._http.request(method, path, json=body, params=query or None)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            raise Blocked(f"Prolific cannot be reached at {self.account.api_url}.") from None
        except httpx.HTTPError as error:
            raise InDoubt(f"Prolific's answer did not arrive ({type(error).__name__}).") from None
        if not reply.is_success:
            raise self._sorted(reply)
        try:
            return reply.json() if reply.content else None
        except ValueError:
            raise InDoubt("Prolific's answer was not JSON.") from None

    def _sorted(self, reply: httpx.Response) -> MarketplaceError:
        code = reply.status_code
        if code == 429:
            return Throttled("Prolific is turning requests away for now. Try again in a minute.")
        if code == 401:
            return Blocked(f"Prolific does not accept the token in {TOKEN_VARIABLE}.")
        if code == 408 or not reply.is_client_error:
            return InDoubt(f"Prolific answered with error {code}.")
        text = f"Prolific refused ({code}): {scrubbed(_detail(reply), [self._token])}"
        return {403: Forbidden, 404: NotFound}.get(code, Declined)(text)


def _detail(reply: httpx.Response) -> str:
    try:
        body = reply.json()
    except ValueError:
        return reply.reason_phrase
    if isinstance(body, dict) and isinstance(body := body.get("error", body), dict):
        body = body.get("detail") or body.get("message") or body.get("title") or body
    return _flattened(body)


def _flattened(detail: Any) -> str:
    if isinstance(detail, dict):
        return " ".join(f"{name}: {_flattened(value)}" for name, value in detail.items())
    return " ".join(map(_flattened, detail)) if isinstance(detail, list) else str(detail)


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than checking an arrival does."""
    return httpx.create_ssl_context()

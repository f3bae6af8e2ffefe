"""Checks, before anyone is sent there, that the server can receive them."""

from collections.abc import Mapping

import httpx

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.addresses import is_loopback
from attention_mnist.core.recruiting.batches import Batch


def check_verifies(batch: Batch, title: str, probe: Mapping[str, str]) -> None:
    """The server has its own environment, which may lack the credentials that this command has."""
    url = batch.details["public_url"]
    arrival = {"link": batch.link_code, "query": dict(probe)}
    try:
        reply = httpx.post(f"{url}/api/arrive", json=arrival, timeout=20, trust_env=not is_loopback(url))
    except httpx.HTTPError as error:
        raise UserError(f"Cannot reach {url} ({error}), so nothing was published.") from error
    if reply.status_code != 403:
        raise UserError(
            f"The server at {url} cannot check arrivals with {title}, so nothing was published. "
            "Restart it with the same API token in its environment, then launch again."
        )

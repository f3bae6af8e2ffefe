"""A stand-in for Prolific."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attention_mnist.simulation.marketplaces.prolific.app import create_app
from attention_mnist.simulation.marketplaces.prolific.market import ProlificMarket
from attention_mnist.simulation.marketplaces.wire import serving

__all__ = ["ProlificMarket", "running_prolific"]


@contextmanager
def running_prolific(**options: Any) -> Iterator[ProlificMarket]:
    """Serves a new account. Its `url` is the participant's site, and `api_url` the API's base."""
    market = ProlificMarket(**options)
    with serving(market, create_app(market)):
        yield market

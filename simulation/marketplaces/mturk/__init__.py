"""A stand-in for Amazon Mechanical Turk."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attention_mnist.simulation.marketplaces.mturk.app import create_app
from attention_mnist.simulation.marketplaces.mturk.market import MturkMarket
from attention_mnist.simulation.marketplaces.wire import serving

__all__ = ["MturkMarket", "running_mturk"]


@contextmanager
def running_mturk(**options: Any) -> Iterator[MturkMarket]:
    """Serves a new account. Its `url` is the API's endpoint, the worker's site and `turkSubmitTo`."""
    market = MturkMarket(**options)
    with serving(market, create_app(market)):
        yield market

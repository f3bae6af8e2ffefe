"""Running stand-ins for MTurk and Prolific. Import the fixtures that a test module needs."""

import boto3
import httpx
import pytest
from botocore.config import Config

from attention_mnist.simulation.marketplaces.mturk import running_mturk
from attention_mnist.simulation.marketplaces.prolific import running_prolific


@pytest.fixture
def mturk_market():
    with running_mturk() as market:
        yield market


@pytest.fixture
def prolific_market():
    with running_prolific() as market:
        yield market


def boto_client(market, access_key="dummy", attempts=1):
    return boto3.client(
        "mturk",
        region_name="us-east-1",
        endpoint_url=market.url,
        aws_access_key_id=access_key,
        aws_secret_access_key="dummy",
        config=Config(retries={"total_max_attempts": attempts}, proxies={}),
    )


def prolific_http(market, token="stand-in"):
    headers = {"Authorization": f"Token {token}"}
    return httpx.Client(base_url=market.api_url, headers=headers, trust_env=False)

"""Plain clients for the stand-ins, which owe nothing to ours."""

import boto3
import httpx
from botocore.config import Config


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

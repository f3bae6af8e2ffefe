"""boto3, with its hidden retries off and each failure sorted by whether it may have had an effect."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any

import boto3
import botocore.session
from botocore import exceptions
from botocore.config import Config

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

CLOSURE = "Amazon announced that MTurk would close on 2026-09-30; try `--recruiter prolific`."
NO_CREDENTIALS = (
    "No AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
)
_NEVER_SENT = (
    exceptions.EndpointConnectionError,
    exceptions.ConnectTimeoutError,
    exceptions.ProxyConnectionError,
)
_BAD_CREDENTIALS = (
    "UnrecognizedClient",
    "InvalidSignature",
    "AccessDenied",
    "ExpiredToken",
    "InvalidClientTokenId",
)


class ShortOfFunds(Blocked):
    pass


class Refused(Declined):
    """MTurk's own refusal. `words` is its whole message, which may hold ids: never show it."""

    def __init__(self, text: str, code: str = "", words: str = "") -> None:
        super().__init__(text)
        self.code, self.words = code, words

    @property
    def is_repeat(self) -> bool:
        """The request's token has been seen before, which does not prove that it worked then."""
        return self.code in ("duplicatecall", "hitalreadyexists") or "already been processed" in self.words


class Client:
    def __init__(self, account: Account) -> None:
        self._account = account
        config = Config(
            retries={"total_max_attempts": 1},
            connect_timeout=10,
            read_timeout=60,
            use_fips_endpoint=False,
            use_dualstack_endpoint=False,
            proxies={} if is_loopback(account.api_url) else None,
        )
        try:
            session = _stand_in_session() if account.stand_in else boto3.Session()
            if (credentials := session.get_credentials()) is None:
                raise Blocked(NO_CREDENTIALS)
            self._secrets = list(credentials.get_frozen_credentials())
            self._boto = session.client("mturk", "us-east-1", endpoint_url=account.api_url, config=config)
        except exceptions.UnknownServiceError as error:
            raise Blocked(f"This boto3 has no MTurk client: pip install 'boto3<1.46'. {CLOSURE}") from error
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            raise Blocked(f"The AWS credentials cannot be used: {scrubbed(str(error))}") from None

    def close(self) -> None:
        self._boto.close()

    def balance(self) -> str:
        """The first call of a launch, and so the one that meets a closed service."""
        try:
            return str(self.call("get_account_balance")["AvailableBalance"])
        except MarketplaceError as error:
            raise Blocked(f"{str(error).removesuffix(CLOSURE).strip()} {CLOSURE}") from None

    def call(self, operation: str, *, repeatable: bool = True, **parameters: Any) -> dict[str, Any]:
        return retrying(
            lambda: self._send(operation, parameters), self._account.first_wait_s, repeatable=repeatable
        )

    def pages(self, operation: str, key: str, **parameters: Any) -> Iterator[dict[str, Any]]:
        while True:
            reply = self.call(operation, MaxResults=100, **parameters)
            yield from reply.get(key, [])
            if not reply.get("NextToken"):
                return
            parameters["NextToken"] = reply["NextToken"]

    def _send(self, operation: str, parameters: dict[str, Any]) -> dict[str, Any]:
        try:
            reply: dict[str, Any] = getattr(self._boto, operation)(**parameters)
        except exceptions.ClientError as error:
            raise self._sorted(error.response, parameters) from None
        except _NEVER_SENT:
            raise Blocked(f"MTurk cannot be reached at {self._account.api_url}. {CLOSURE}") from None
        except exceptions.ParamValidationError as error:
            raise Declined(f"MTurk cannot take this request: {scrubbed(str(error))}") from None
        except exceptions.BotoCoreError as error:
            raise InDoubt(f"MTurk's answer did not arrive ({type(error).__name__}).") from None
        return reply

    def _sorted(self, response: dict[str, Any], parameters: dict[str, Any]) -> MarketplaceError:
        http = response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
        kind, words = response["Error"].get("Code") or "", response["Error"].get("Message") or ""
        code = (response.get("TurkErrorCode") or "").rpartition(".")[2].lower()
        ids = [parameters.get("WorkerId", ""), parameters.get("AssignmentId", "")]
        ids += parameters.get("WorkerIds", [])
        text = scrubbed(words, self._secrets + ids)
        if kind.startswith("Throttl") or http == 429:
            return Throttled("MTurk is turning requests away for now. Try again in a minute.")
        if not 400 <= http < 500:
            return InDoubt(f"MTurk answered with error {http}.")
        if http in (401, 403) or kind.startswith(_BAD_CREDENTIALS):
            return Blocked(f"AWS does not accept these credentials for MTurk ({kind}).")
        if code == "insufficientfunds":
            return ShortOfFunds("The MTurk account is short of funds. Add some, and run this again.")
        return Refused(f"MTurk refused: {text}", code, words)


@cache
def _stand_in_session() -> Any:
    """Blind to the researcher's profile and AWS files."""
    blind = dict.fromkeys(("config_file", "credentials_file"), (None, None, os.devnull, None))
    core = botocore.session.Session(blind | {"profile": (None, None, None, None)})
    return boto3.Session("stand-in", "stand-in", botocore_session=core)

"""Asks whether an address serves a study."""

import httpx

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.addresses import is_loopback
from attention_mnist.core.study import Study


def require_served_at(study: Study, url: str) -> None:
    try:
        answer = httpx.get(f"{url.rstrip('/')}/health", timeout=15, trust_env=not is_loopback(url))
        reply = answer.raise_for_status().json()
    except httpx.HTTPStatusError as error:
        raise UserError(
            f"{url}/health answered {error.response.status_code}. Is the study served there?"
        ) from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(f"Cannot reach {url} ({error}). Is `attention-mnist serve` running there?") from error
    except ValueError:
        reply = None
    if not isinstance(reply, dict) or reply.get("study") != study.id:
        raise UserError(f"{url} answers, but it does not serve the study {study.folder}.")

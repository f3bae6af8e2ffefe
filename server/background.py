"""The server's background thread."""

import logging
import threading
from functools import lru_cache

from attention_mnist.core.errors import UserError
from attention_mnist.core.sessions.expiry import end_expired
from attention_mnist.core.sessions.outages import HEARTBEAT_S
from attention_mnist.core.sessions.states import Recruiters
from attention_mnist.core.store.database import StoreUnavailable
from attention_mnist.core.store.erased_bytes import clear_remnants
from attention_mnist.core.study import Study
from attention_mnist.server.offers import Offers

log = logging.getLogger("attention_mnist")


class BackgroundWork(threading.Thread):
    def __init__(self, study: Study, recruiters: Recruiters) -> None:
        super().__init__(name="background", daemon=True)
        self._study, self._offers = study, Offers(study, recruiters)
        self._stopping = threading.Event()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                refresh_study(self._study)
                end_expired(self._study)
                self._offers.follow_budget(wait_s=0)  # people vanish, and budgets are lowered
                clear_remnants(self._study.database)
            except StoreUnavailable as error:
                log.warning("%s", error)
            except Exception:  # without this thread, places would never be freed
                log.exception("Background work failed, and will be tried again")
            self._stopping.wait(HEARTBEAT_S)

    def stop(self) -> None:
        self._stopping.set()
        self.join()


def refresh_study(study: Study) -> None:
    """A slip while editing must not take a running study down."""
    try:
        study.refresh()
    except (UserError, OSError) as error:
        _warn_once(str(error))


@lru_cache(maxsize=1)
def _warn_once(problem: str) -> None:
    log.warning("Still serving the study as it was before the last edit. %s", problem)

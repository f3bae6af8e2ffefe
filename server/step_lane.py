"""The steps of all trials queue here, and those that were waiting together share a commit.

A lone step is committed at once. Only after a crowd does one on PostgreSQL linger for company, since a
group's round trips cost as much as several steps. No reply leaves before its commit.
"""

import asyncio
import logging
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from wsgiref.types import WSGIApplication, WSGIEnvironment

from attention_mnist.core.sessions.steps import prepare_steps
from attention_mnist.core.sessions.task import all_tasks
from attention_mnist.core.store.database import StoreUnavailable
from attention_mnist.core.study import Study
from attention_mnist.server.api import subject_of
from attention_mnist.server.replies import UNAVAILABLE, Reply, reply_of

_MOST_PER_COMMIT = 32
_LINGER_S = 0.0007

Waiting = tuple[WSGIEnvironment, asyncio.Future[Reply]]

log = logging.getLogger("attention_mnist")


class StepLane:
    def __init__(self, app: WSGIApplication, study: Study) -> None:
        self._app, self._study = app, study
        self.paths = {"/api/advance", *(path for task in all_tasks() for path in task.steps)}
        self._may_linger = study.database.path is None
        self._queue: SimpleQueue[Waiting] = SimpleQueue()
        # On PostgreSQL a second thread gains nothing, since it halves the groups.
        threading.Thread(target=self._work, name="steps", daemon=True).start()

    def submit(self, environ: WSGIEnvironment) -> asyncio.Future[Reply]:
        future: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._queue.put((environ, future))
        return future

    def _work(self) -> None:
        group: list[Waiting] = []
        while True:
            crowd, group = len(group), [self._queue.get()]
            if self._may_linger and crowd > max(self._queue.qsize() + 1, 2):
                time.sleep(_LINGER_S)
            group += self._take(_MOST_PER_COMMIT - 1)
            try:
                replies = answer_together(self._app, self._study, [environ for environ, _ in group])
            except Exception as fault:  # noqa: BLE001 - if this thread ended, so would every trial
                cause = fault if isinstance(fault, StoreUnavailable) else type(fault).__name__
                group += self._take(self._queue.qsize())  # they would only wait for the same failure
                log.warning("%d steps must be sent again: %s", len(group), cause)
                replies = [UNAVAILABLE] * len(group)
            group[0][1].get_loop().call_soon_threadsafe(_deliver, group, replies)

    def _take(self, most: int) -> list[Waiting]:
        taken: list[Waiting] = []
        with suppress(Empty):
            while len(taken) < most:
                taken.append(self._queue.get_nowait())
        return taken


def answer_together(app: WSGIApplication, study: Study, requests: list[WSGIEnvironment]) -> list[Reply]:
    with study.database.together() as tx:
        if tx.is_postgresql:
            prepare_steps(study, tx, [subject_of(environ) for environ in requests])
        return [reply_of(app, environ) for environ in requests]


def _deliver(group: list[Waiting], replies: list[Reply]) -> None:
    for (_, future), reply in zip(group, replies, strict=True):
        if not future.cancelled():
            future.set_result(reply)

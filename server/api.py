"""The participant API, as a plain WSGI application in front of Flask.

Flask's request context and routing would cost each step about as much as its commit.
"""

import logging
import re
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from pydantic import ValidationError

from attention_mnist.core.recruiting.recruiter import RecruiterUnavailable, Refusal
from attention_mnist.core.sessions import flow, requests
from attention_mnist.core.sessions.admission import Reception
from attention_mnist.core.sessions.session import Session, UnknownToken, open_session
from attention_mnist.core.sessions.states import Recruiters, session_state
from attention_mnist.core.sessions.steps import take_step
from attention_mnist.core.sessions.task import State, all_tasks
from attention_mnist.core.sessions.trials import end_overdue_trial, running_trial
from attention_mnist.core.store.database import StoreUnavailable
from attention_mnist.core.study import Study
from attention_mnist.core.task import OutOfOrder, RuleError

MAX_BODY_BYTES = 256 * 1024
_BEARER = re.compile(r"Bearer ([A-Za-z0-9_-]{1,64})")

Body = TypeVar("Body", bound=requests.Request)
Handler = Callable[[WSGIEnvironment], State | bytes]

log = logging.getLogger("attention_mnist")


class ApiError(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        self.status, self.code, self.message = status, code, message


class ParticipantApi:
    def __init__(self, study: Study, recruiters: Recruiters) -> None:
        self._study, self._recruiters = study, recruiters
        reception = Reception(study, recruiters)
        self._posts: dict[str, Handler] = {
            "/api/arrive": lambda env: reception.arrive(_body(env, requests.Arrive), client_address(env)),
            "/api/consent": lambda env: reception.consent(_body(env, requests.Consent), client_address(env)),
            "/api/decline": lambda env: reception.decline(_body(env, requests.Arrive), client_address(env)),
            "/api/go-on": lambda env: reception.go_on(_token(env)),
            "/api/advance": self._step_with(requests.Advance, flow.advance),
            "/api/check": self._step_with(requests.CheckAnswers, flow.answer_check),
            "/api/questionnaire": self._step_with(requests.QuestionnaireAnswers, flow.answer_questionnaire),
            "/api/stop": lambda env: self._step(env, flow.end_early),
            "/api/withdraw": lambda env: self._step(env, flow.withdraw),
            "/api/events": self._events,
        }
        self._gets: dict[str, Handler] = {"/api/state": lambda env: self._step(env, end_overdue_trial)}
        for task in all_tasks():
            self._posts |= {
                path: partial(self._trial_step, path, step.request) for path, step in task.steps.items()
            }
            self._gets |= {path: partial(self._picture, path) for path in task.pictures}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        status = "200 OK"
        try:
            reply = self._handler(environ["REQUEST_METHOD"], environ["PATH_INFO"])(environ)
        except Exception as fault:  # noqa: BLE001 - the edge of the API, where every fault becomes a reply
            error = self._as_api_error(fault)
            status = f"{error.status} {HTTPStatus(error.status).phrase}"
            reply = {"error": error.code, "message": error.message}
        body = reply if isinstance(reply, bytes) else orjson.dumps(reply)
        headers = [
            ("Content-Type", "image/png" if isinstance(reply, bytes) else "application/json"),
            ("Content-Length", str(len(body))),
            ("Cache-Control", "no-store"),
            ("X-Content-Type-Options", "nosniff"),
            ("X-Server-Time", f"{self._study.clock():.3f}"),
        ]
        start_response(status, headers)
        return [body]

    def _handler(self, method: str, path: str) -> Handler:
        if handler := (self._posts if method == "POST" else self._gets if method == "GET" else {}).get(path):
            return handler
        if path in self._posts or path in self._gets:
            raise ApiError(405, "wrong_method", f"Use {'POST' if path in self._posts else 'GET'} for {path}.")
        raise ApiError(404, "not_found", "There is no such request.")

    def _trial_step(self, path: str, shape: type[requests.StepRequest], environ: WSGIEnvironment) -> State:
        return take_step(self._study, path, _token(environ), _body(environ, shape))

    def _picture(self, path: str, environ: WSGIEnvironment) -> bytes:
        with open_session(self._study, token=_token(environ)) as session:
            end_overdue_trial(session)
            trial, prepare = running_trial(session), session.task.pictures.get(path)
            draw = prepare(trial) if trial and prepare else None
        if not draw:
            raise OutOfOrder("No trial is under way.")
        return draw()

    def _step(self, environ: WSGIEnvironment, step: Callable[[Session], None]) -> State:
        with open_session(self._study, token=_token(environ)) as session:
            step(session)
            return session_state(session, self._recruiters)

    def _step_with(self, shape: type[Body], step: Callable[[Session, Body], None]) -> Handler:
        def handle(environ: WSGIEnvironment) -> State:
            body = _body(environ, shape)  # read first: a slow sender must not hold a transaction open
            return self._step(environ, lambda session: step(session, body))

        return handle

    def _events(self, environ: WSGIEnvironment) -> State:
        body = _body(environ, requests.Events)
        with open_session(self._study, token=_token(environ)) as session:
            flow.record_events(session, body)
        return {}

    def _as_api_error(self, fault: Exception) -> ApiError:
        match fault:
            case ApiError():
                return fault
            case OutOfOrder():
                return ApiError(409, "out_of_order", str(fault))
            case RuleError():
                return ApiError(400, "bad_request", str(fault)[:300])
            case UnknownToken():
                return ApiError(401, "unknown_token", "No session has this token.")
            case Refusal(reason=reason):
                message = self._study.settings.texts.get(f"refused_{reason}", reason)
                return ApiError(429 if reason == "too_many_arrivals" else 403, reason, message)
            case StoreUnavailable() | RecruiterUnavailable():
                log.warning("A participant was asked to retry: %s", fault)
                return ApiError(503, "unavailable", "The server cannot do this right now. Try again.")
        # The place, without the message, which could quote a token or a worker's id.
        log.error("%s at\n%s", type(fault).__name__, "".join(traceback.format_tb(fault.__traceback__)))
        return ApiError(500, "server_fault", "Something went wrong on our side. Try again.")


def client_address(environ: WSGIEnvironment) -> str:
    """The peer or, when that is a proxy on this machine, the address that the proxy itself added."""
    peer: str = environ.get("REMOTE_ADDR", "")
    forwarded: str = environ.get("HTTP_X_FORWARDED_FOR", "")
    return forwarded.rpartition(",")[2].strip() if forwarded and peer in ("127.0.0.1", "::1") else peer


class _AnyStep(requests.StepRequest, extra="ignore"):
    pass


def subject_of(environ: WSGIEnvironment) -> tuple[str, int | None]:
    """The token and the trial that a request names, if it does. Its body is left to be read."""
    token = ""
    try:
        token = _token(environ)
        return token, _AnyStep.model_validate_json(environ["wsgi.input"].getvalue()).trial
    except (UnknownToken, ValidationError):
        return token, None


def _token(environ: WSGIEnvironment) -> str:
    if found := _BEARER.fullmatch(environ.get("HTTP_AUTHORIZATION", "")):
        return found[1]
    raise UnknownToken


def _body(environ: WSGIEnvironment, shape: type[Body]) -> Body:
    declared = int(environ.get("CONTENT_LENGTH") or 0)  # a chunked body declares nothing
    content = (
        environ["wsgi.input"].read(declared or MAX_BODY_BYTES + 1) if declared <= MAX_BODY_BYTES else b""
    )
    if max(declared, len(content)) > MAX_BODY_BYTES:
        raise ApiError(413, "too_large", f"The body is over the limit of {MAX_BODY_BYTES // 1024} kB.")
    try:
        return shape.model_validate_json(content)
    except ValidationError as error:
        problem: Any = error.errors(include_input=False, include_url=False)[0]
        where = ".".join(map(str, problem["loc"]))[:80] or "body"
        raise ApiError(400, "bad_request", f"{where}: {problem['msg']}.") from error

"""The dashboard's pages. Each shows one kind of session."""

from typing import Any

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue, RouteCallable

from attention_mnist.analysis.answers import questionnaire_of, stored_answers
from attention_mnist.core.payments.budget import money
from attention_mnist.core.payments.hourly_pay import hourly_pay
from attention_mnist.core.recruiting.batches import get_batch, list_batches
from attention_mnist.core.sessions.counts import count
from attention_mnist.core.sessions.coverage import coverage_of, need, stimulus_coverage, totals
from attention_mnist.core.sessions.masking import PRESENT
from attention_mnist.core.store.batches import KINDS, PAID_KINDS
from attention_mnist.core.store.facts import is_entry_paused
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import format_money
from attention_mnist.server.dashboard import overview as figures
from attention_mnist.server.dashboard import pictures, stimuli, wording
from attention_mnist.server.dashboard import sessions as found
from attention_mnist.server.dashboard.jobs import Jobs
from attention_mnist.server.dashboard.masking import Masking
from attention_mnist.server.dashboard.payments import waiting_by_advice
from attention_mnist.server.dashboard.replay import replay_of, trials_of
from attention_mnist.server.dashboard.tallies import read_tallies

ID = "int(min=1, max=2147483647)"
STIMULI_PER_PAGE = 520
ACTIONS_PER_PAGE = 100
MAX_SEARCH_CHARS = 100
FORMATS = {"csv": "CSV", "parquet": "Parquet", "attentionmnist": "The published data’s JSON"}


def add_views(blueprint: Blueprint, study: Study, jobs: Jobs) -> None:
    views = _Views(study, jobs)
    routes: dict[str, RouteCallable] = {
        "/": views.overview,
        "/coverage": views.coverage,
        f"/stimuli/<{ID}:stimulus_id>": views.stimulus,
        "/results": views.results,
        "/sessions": views.sessions,
        f"/sessions/<{ID}:session_id>": views.session,
        f"/trials/<{ID}:trial_id>": views.trial,
        "/export": views.export,
        "/log": views.log,
    }
    for rule, view in routes.items():
        blueprint.add_url_rule(rule, view_func=view)


def kind_asked_for(study: Study) -> str:
    """By default live, once there is any, and until then the kind of the newest batch."""
    if (kind := request.args.get("kind")) is None:
        with study.database.read() as tx:
            kind = tx.value("SELECT kind FROM batches ORDER BY kind = 'live' DESC, id DESC LIMIT 1") or "live"
    if kind not in KINDS:
        abort(404)
    return kind


class _Views:
    def __init__(self, study: Study, jobs: Jobs) -> None:
        self.study, self.jobs, self.masking = study, jobs, Masking()

    def overview(self) -> str:
        study, kind = self.study, g.kind
        fresh = self.jobs.catch_up("flags", kind)
        with study.database.read() as tx:
            coverage, paid = stimulus_coverage(study, tx, kind), kind in PAID_KINDS
            flagged, by_flag = figures.flag_counts(tx, kind)
            counts = count(tx, kind)
            return self._page(
                tx,
                "overview",
                fresh=fresh,
                batches=list_batches(tx, kind),
                counts=counts,
                funnel=figures.funnel(study, tx, kind, counts),
                under_way=figures.under_way(study, tx, kind),
                active_within_s=figures.ACTIVE_WITHIN_S,
                per_hour=figures.responses_per_hour(study, tx, kind),
                need=need(study, tx, kind),
                totals=totals(coverage, study.settings.coverage.target),
                missed=len(stimuli.often_missed(coverage)),
                flagged=flagged,
                by_flag=by_flag,
                feedback=found.find_sessions(tx, kind, show="with_feedback", size=3),
                money=money(tx, study.settings.pay, kind) if paid else None,
                hourly=hourly_pay(tx, kind) if paid else None,
                waiting=waiting_by_advice(tx, kind),
            )

    def coverage(self) -> str:
        with self.study.database.read() as tx:
            everything = stimulus_coverage(self.study, tx, g.kind)
            names = sorted({each.set_name for each in everything})
            name = request.args.get("set", names[0])
            chosen = [each for each in everything if each.set_name == name] or abort(404)
            classes = self.study.stored_set(tx, chosen[0].set_id or 0).board.classes
            chosen.sort(key=lambda each: classes.index(each.label))
            page = _page_number()
            return self._page(
                tx,
                "coverage",
                sets=names,
                set_name=name,
                totals=totals(chosen, self.study.settings.coverage.target),
                missed=stimuli.often_missed(everything),
                given_up=totals(everything, self.study.settings.coverage.target).given_up,
                is_often_missed=stimuli.is_often_missed,
                shown=chosen[(page - 1) * STIMULI_PER_PAGE : page * STIMULI_PER_PAGE],
                page=page,
                more=len(chosen) > page * STIMULI_PER_PAGE,
            )

    def stimulus(self, stimulus_id: int) -> str:
        with self.study.database.read() as tx:
            stimulus = coverage_of(self.study, tx, g.kind, stimulus_id) or abort(404)
            if removed := stimulus.set_id is None:
                stimulus = stimulus._replace(set_id=stimuli.last_shown_from(tx, stimulus_id) or abort(404))
            return self._page(
                tx,
                "stimulus",
                stimulus=stimulus,
                removed=removed,
                often_missed=stimuli.is_often_missed(stimulus),
                choices=stimuli.last_choices(tx, g.kind, stimulus_id),
            )

    def results(self) -> str:
        fresh = self.jobs.catch_up("tallies", g.kind)
        with self.study.database.read() as tx:
            return self._page(tx, "results", fresh=fresh, tallies=read_tallies(self.study, tx, g.kind))

    def sessions(self) -> str:
        text, show = request.args.get("q", "").replace("\0", "").strip(), request.args.get("show", "all")
        if show not in found.FILTERS:
            abort(404)
        fresh, page, text = self.jobs.catch_up("flags", g.kind), _page_number(), text[:MAX_SEARCH_CHARS]
        with self.study.database.read() as tx:
            matches = found.count_sessions(tx, text, show)
            return self._page(
                tx,
                "sessions",
                fresh=fresh,
                text=text,
                show=show,
                filters=found.FILTERS,
                matches=matches,
                sessions=found.find_sessions(tx, g.kind, text, show, page=page),
                page=page,
                more=matches.get(g.kind, 0) > page * found.PER_PAGE,
            )

    def session(self, session_id: int) -> str:
        with self.study.database.read() as tx:
            g.kind = (found.get_session(tx, session_id) or abort(404))["kind"]
        fresh = self.jobs.catch_up("flags", g.kind)
        with self.study.database.read() as tx:
            session = found.get_session(tx, session_id) or abort(404)
            if not session["present"]:
                return self._page(tx, "session", visit=session)
            trials, batch = trials_of(tx, session_id), get_batch(tx, session["batch_id"])
            # Practice only when there is nothing else, or on request.
            number = request.args.get("trial", min(1, trials[-1]["number"]) if trials else 0, type=int)
            trial = next((each for each in trials if each["number"] == number), None)
            replay = trial and replay_of(self.study, tx, session_id, trial)
            return self._page(
                tx,
                "session",
                fresh=fresh,
                visit=session,
                answers=stored_answers(session["answers"], questionnaire_of(self.study, batch)),
                questions_kept=batch.terms.questions is not None,
                trials=trials,
                replay=replay,
            )

    def trial(self, trial_id: int) -> ResponseReturnValue:
        with self.study.database.read() as tx:
            trial = tx.one("SELECT session_id, number FROM trials WHERE id = :id", id=trial_id) or abort(404)
        place = url_for(".session", session_id=trial["session_id"], trial=trial["number"], _anchor="replay")
        return redirect(place)

    def export(self) -> str:
        with self.study.database.read() as tx:
            any_trials = tx.value(
                "SELECT 1 FROM sessions s JOIN trials t ON t.session_id = s.id"
                f" WHERE s.kind = :kind AND t.number > 0 AND {PRESENT} LIMIT 1",
                kind=g.kind,
            )
            return self._page(tx, "export", any_trials=any_trials, formats=FORMATS)

    def log(self) -> str:
        page = _page_number()
        with self.study.database.read() as tx:
            actions = tx.all(
                f"SELECT * FROM actions ORDER BY id DESC LIMIT {ACTIONS_PER_PAGE + 1} OFFSET :skipped",
                skipped=(page - 1) * ACTIONS_PER_PAGE,
            )
            more = len(actions) > ACTIONS_PER_PAGE
            return self._page(tx, "log", actions=actions[:ACTIONS_PER_PAGE], page=page, more=more)

    def _page(self, tx: Transaction, name: str, *, fresh: bool = True, **values: Any) -> str:
        in_use = {g.kind, *(kind for (kind,) in tx.tuples("SELECT DISTINCT kind FROM batches"))}
        return render_template(
            f"dashboard/{name}.html",
            settings=self.study.settings,
            now_s=self.study.clock(),
            kinds=[kind for kind in reversed(KINDS) if kind in in_use],
            paused=is_entry_paused(tx),
            fresh=fresh,
            masked=self.masking.for_page(tx),
            say=wording,
            draw=pictures,
            format_money=format_money,
            picture_of=lambda stimulus: pictures.grey_picture(stimuli.image_of(self.study, tx, stimulus)),
            **values,
        )


def _page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), 1_000_000)

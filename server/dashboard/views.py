"""The dashboard's pages. Each shows one kind of session."""

from functools import partial
from typing import Any

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue, RouteCallable

from attention_mnist.analysis.answers import questionnaire_of, stored_answers
from attention_mnist.analysis.quality.flags import FLAGS
from attention_mnist.core.payments.budget import money
from attention_mnist.core.payments.hourly_pay import hourly_pay
from attention_mnist.core.recruiting.batches import get_batch, list_batches
from attention_mnist.core.sessions.condition_counts import count_conditions
from attention_mnist.core.sessions.counts import count
from attention_mnist.core.sessions.coverage import (
    coverage_of,
    followed_terms,
    need,
    stimulus_coverage,
    totals,
)
from attention_mnist.core.sessions.eligibility import lacks_images
from attention_mnist.core.store import listings
from attention_mnist.core.store.batches import KINDS, PAID_KINDS, batch_rows
from attention_mnist.core.store.counts import has_trials
from attention_mnist.core.store.facts import is_entry_paused
from attention_mnist.core.store.flags import explanations, flag_counts
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import format_money
from attention_mnist.server.dashboard import overview as figures
from attention_mnist.server.dashboard import pictures, stimuli, wording
from attention_mnist.server.dashboard.jobs import Jobs
from attention_mnist.server.dashboard.masking import Masking
from attention_mnist.server.dashboard.payments import waiting_by_advice
from attention_mnist.server.dashboard.task_parts import PARTS, Parts

ID = "int(min=1, max=2147483647)"
STIMULI_PER_PAGE = 520
SESSIONS_PER_PAGE = 50
ACTIONS_PER_PAGE = 100
MAX_SEARCH_CHARS = 100
FILTERS = (*listings.FILTERS, *FLAGS)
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
            kinds = [batch.kind for batch in batch_rows(tx)] or ["live"]
        kind = "live" if "live" in kinds else kinds[-1]
    if kind not in KINDS:
        abort(404)
    return kind


class _Views:
    def __init__(self, study: Study, jobs: Jobs) -> None:
        self.study, self.jobs, self.masking = study, jobs, Masking()

    def overview(self) -> str:
        study, kind = self.study, g.kind
        fresh = self.jobs.catch_up(kind)
        with study.database.read() as tx:
            terms, paid = followed_terms(study, tx, kind), kind in PAID_KINDS
            coverage = stimulus_coverage(study, tx, kind, terms)
            flagged, by_flag = flag_counts(tx, kind)
            counts, batches = count(tx, kind), list_batches(tx, kind)
            return self._page(
                tx,
                "overview",
                fresh=fresh,
                batches=batches,
                counts=counts,
                funnel=figures.funnel(study, tx, kind, counts, batches),
                under_way=figures.under_way(study, tx, kind),
                active_within_s=figures.ACTIVE_WITHIN_S,
                per_hour=figures.responses_per_hour(study, tx, kind),
                need=need(study, tx, kind, terms),
                design=terms.design,
                conditions=count_conditions(study, tx, kind, terms),
                lacks_images=lacks_images(tx, terms),
                totals=totals(coverage, study.settings.coverage.target),
                missed=len(stimuli.often_missed(coverage)),
                flagged=flagged,
                by_flag=by_flag,
                feedback=listings.find_sessions(tx, kind, "with_feedback", size=3),
                money=money(tx, study.settings.pay, kind) if paid else None,
                hourly=hourly_pay(tx, kind) if paid else None,
                waiting=waiting_by_advice(tx, kind),
            )

    def coverage(self) -> str:
        with self.study.database.read() as tx:
            terms = followed_terms(self.study, tx, g.kind)
            everything = stimulus_coverage(self.study, tx, g.kind, terms) or abort(404)
            condition = request.args.get("condition", everything[0].condition)
            in_condition = [each for each in everything if each.condition == condition] or abort(404)
            names = sorted({each.set_name for each in in_condition})
            name = request.args.get("set", names[0])
            chosen = [each for each in in_condition if each.set_name == name] or abort(404)
            classes = self.study.stored_set(tx, chosen[0].set_id or 0).board.classes
            chosen.sort(key=lambda each: classes.index(each.label) if classes else 0)
            page = _page_number()
            return self._page(
                tx,
                "coverage",
                design=terms.design,
                condition=condition,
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
            by_condition = coverage_of(self.study, tx, g.kind, stimulus_id) or abort(404)
            [stimulus] = stimuli.pooled(by_condition)
            if removed := stimulus.set_id is None:
                stimulus = stimulus._replace(set_id=listings.last_shown_from(tx, stimulus_id) or abort(404))
            return self._page(
                tx,
                "stimulus",
                stimulus=stimulus,
                by_condition=by_condition,
                removed=removed,
                often_missed=stimuli.is_often_missed(stimulus),
                endings={
                    task: each.endings(self.study, tx, g.kind, stimulus_id)
                    for task, each in _parts_in_use(tx).items()
                },
            )

    def results(self) -> str:
        fresh, page = self.jobs.catch_up(g.kind), _page_number()
        with self.study.database.read() as tx:
            results = {
                task: each.results(self.study, tx, g.kind, page) for task, each in _parts_in_use(tx).items()
            }
            return self._page(tx, "results", fresh=fresh, results=results, page=page)

    def sessions(self) -> str:
        text, show = request.args.get("q", "").replace("\0", "").strip(), request.args.get("show", "all")
        if show not in FILTERS:
            abort(404)
        fresh, page, text = self.jobs.catch_up(g.kind), _page_number(), text[:MAX_SEARCH_CHARS]
        group, skipped = request.args.get("group", ""), (page - 1) * SESSIONS_PER_PAGE
        with self.study.database.read() as tx:
            batches = list_batches(tx, g.kind)
            groups = {name: None for batch in batches for name in batch.terms.groups if name}
            if group and group not in groups:
                abort(404)
            matches = listings.matches_by_kind(tx, show, text, group)
            found = listings.find_sessions(
                tx, g.kind, show, text, group, size=SESSIONS_PER_PAGE, skipped=skipped
            )
            return self._page(
                tx,
                "sessions",
                fresh=fresh,
                text=text,
                show=show,
                filters=FILTERS,
                group=group,
                groups=groups,
                any_scored=any(batch.terms.largest_score for batch in batches),
                matches=matches,
                sessions=found,
                flags=explanations(tx, [each.id for each in found]),
                page=page,
                more=matches.get(g.kind, 0) > page * SESSIONS_PER_PAGE,
            )

    def session(self, session_id: int) -> str:
        with self.study.database.read() as tx:
            g.kind = (listings.listed_session(tx, session_id) or abort(404)).kind
        fresh = self.jobs.catch_up(g.kind)
        with self.study.database.read() as tx:
            session = listings.listed_session(tx, session_id) or abort(404)
            if session.batch_id is None:
                return self._page(tx, "session", visit=session)
            trials, batch = listings.listed_trials(tx, session_id), get_batch(tx, session.batch_id)
            # Practice only when there is nothing else, or on request.
            number = request.args.get("trial", min(1, trials[-1].number) if trials else 0, type=int)
            trial = next((each for each in trials if each.number == number), None)
            parts = PARTS.get(batch.terms.task)
            return self._page(
                tx,
                "session",
                fresh=fresh,
                visit=session,
                answers=stored_answers(session.answers, questionnaire_of(self.study, batch)),
                questions_kept=batch.terms.questions is not None,
                trials=trials,
                flags=explanations(tx, [session_id])[session_id],
                task=batch.terms.task,
                shown=trial,
                scored=any(
                    each.largest_score
                    for each in batch.terms.conditions
                    if trial and each.name == trial.condition
                ),
                any_scored=batch.terms.largest_score > 0,
                events=listings.event_counts(tx, trial) if trial else [],
                replay=parts.replay(self.study, tx, trial) if parts and trial else None,
            )

    def trial(self, trial_id: int) -> ResponseReturnValue:
        with self.study.database.read() as tx:
            session_id, number = listings.place_of_trial(tx, trial_id) or abort(404)
        return redirect(url_for(".session", session_id=session_id, trial=number, _anchor="replay"))

    def export(self) -> str:
        with self.study.database.read() as tx:
            # The published layout holds only choices of classes on a grid.
            terms = [batch.terms for batch in list_batches(tx, g.kind)]
            has_choices = any(each.task == "clicks" and each.largest_score for each in terms)
            fits = has_choices and not all(each.board.is_picture for each in self.study.sets)
            formats = {key: name for key, name in FORMATS.items() if fits or key != "attentionmnist"}
            return self._page(tx, "export", any_trials=has_trials(tx, g.kind), formats=formats)

    def log(self) -> str:
        page = _page_number()
        with self.study.database.read() as tx:
            actions = listings.latest_actions(
                tx, size=ACTIONS_PER_PAGE + 1, skipped=(page - 1) * ACTIONS_PER_PAGE
            )
            more = len(actions) > ACTIONS_PER_PAGE
            return self._page(tx, "log", actions=actions[:ACTIONS_PER_PAGE], page=page, more=more)

    def _page(self, tx: Transaction, name: str, *, fresh: bool = True, **values: Any) -> str:
        in_use = {g.kind, *(batch.kind for batch in batch_rows(tx))}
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
            picture_of=partial(pictures.picture_of, self.study, tx),
            **values,
        )


def _parts_in_use(tx: Transaction) -> dict[str, Parts]:
    """By task: those of the study's batches, or all before there is a batch."""
    tasks = {batch.task for batch in batch_rows(tx)}
    return {task: parts for task, parts in PARTS.items() if task in tasks or not tasks}


def _page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), 1_000_000)

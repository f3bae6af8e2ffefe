"""Finds a person's claim from whatever the researcher has: its name, a code, a pseudonym or a worker id."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.lost_batches import Source, search
from attention_mnist.core.fieldwork.markets import Recruiters, chosen_batches, market_of
from attention_mnist.core.fieldwork.reconciling import Reconciler
from attention_mnist.core.fieldwork.turns import turn
from attention_mnist.core.payments.problems import ADVICE, needing_attention
from attention_mnist.core.recruiting.batches import get_batch
from attention_mnist.core.recruiting.roster import one_listed
from attention_mnist.core.store.batches import PAID_KINDS
from attention_mnist.core.store.claims import find_claim, find_claims
from attention_mnist.core.store.people import find_people, people_called
from attention_mnist.core.store.roster import listed_called
from attention_mnist.core.study import Study


@contextmanager
def found(
    study: Study, recruiters: Recruiters, names: Sequence[str]
) -> Iterator[list[tuple[Reconciler, int]]]:
    """Holds the `payments` turn, and yields each claim's id with its batch's reconciler."""
    with turn(study, "payments"), ExitStack() as markets:
        finder = _Finder(study, recruiters, markets)
        claims = {claim_id: reconciler for name in names for reconciler, claim_id in finder.find(name)}
        yield [(reconciler, claim_id) for claim_id, reconciler in claims.items()]


class _Finder:
    def __init__(self, study: Study, recruiters: Recruiters, markets: ExitStack) -> None:
        self._study, self._recruiters, self._markets = study, recruiters, markets
        self._reconcilers: dict[int, Reconciler] = {}
        self._searched: set[Source] = set()

    def find(self, name: str) -> list[tuple[Reconciler, int]]:
        if (who := name.strip().lower()) in ADVICE:
            return self._by_problem(who)
        matches = self._by_name(who) or self._by_session(who) or self._by_submission(who) if who else []
        if not matches:
            raise UserError(
                "No paid participant goes by that. Give a name such as claim-17 from `sync`, "
                "a completion code, a pseudonym, a worker id, or a name or address from a roster."
            )
        if len(matches) > 1:
            options = ", ".join(
                f"claim-{claim_id} in batch {reconciler.batch.id}" for reconciler, claim_id in matches
            )
            raise UserError(f"That fits several claims. Name one: {options}.")
        return matches

    def _by_problem(self, problem: str) -> list[tuple[Reconciler, int]]:
        reconcilers = {batch.id: self._reconciler(batch.id) for batch in chosen_batches(self._study)}
        with self._study.database.read() as tx:
            kinds = {reconciler.batch.kind for reconciler in reconcilers.values()}
            listed = [
                each for kind in kinds for each in needing_attention(tx, kind) if each.problem == problem
            ]
        if not listed:
            raise UserError(f"No claim has the problem {problem}. `sync` lists the claims that need you.")
        return [match for each in listed for match in self._by_name(each.claim)]

    def _by_name(self, who: str) -> list[tuple[Reconciler, int]]:
        if not (named := re.fullmatch(r"claim[- ]?([0-9]{1,9})", who)):
            return []
        with self._study.database.read() as tx:
            claim = find_claim(tx, id=int(named[1]))
        if claim is None:
            raise UserError(f"There is no {who}. `sync` lists the claims that need you.")
        return [(self._reconciler(claim.batch_id), claim.id)]

    def _by_session(self, who: str) -> list[tuple[Reconciler, int]]:
        with self._study.database.read() as tx:
            by_id = people_called(tx, who)
            listed = one_listed(listed_called(tx, who))
            named = find_people(tx, worker_id=listed.worker_id) if listed else []
        people = [each for each in dict.fromkeys([*by_id, *named]) if each.kind in PAID_KINDS]
        return [self._claim(self._reconciler(each.batch_id), session_id=each.session_id) for each in people]

    def _by_submission(self, who: str) -> list[tuple[Reconciler, int]]:
        """The ids of someone who never reached us are known only to the marketplace."""
        reconcilers = [
            self._reconciler(batch.id) for batch in chosen_batches(self._study) if batch.on_marketplace
        ]
        return [
            self._claim(reconciler, digest=digest)
            for reconciler in reconcilers
            for digest, each in reconciler.submissions.items()
            if who in (each.worker_id.lower(), each.assignment_id.lower())
        ]

    def _claim(self, reconciler: Reconciler, **equal: int | str) -> tuple[Reconciler, int]:
        with self._study.database.read() as tx:
            return reconciler, find_claims(tx, **equal)[0].id

    def _reconciler(self, batch_id: int) -> Reconciler:
        if batch_id not in self._reconcilers:
            with self._study.database.read() as tx:
                batch = get_batch(tx, batch_id)
            if batch.is_sealed:
                raise UserError(f"Batch {batch.id} was sealed when its identities were erased.")
            if batch.is_over:
                raise UserError(f"Batch {batch.id} is over: its marketplace or stand-in is gone.")
            if batch.on_marketplace and (source := Source.of(batch)) not in self._searched:
                search(self._study, self._recruiters, source)  # a posting may have compensated someone
                self._searched.add(source)
            market = self._markets.enter_context(market_of(self._study, self._recruiters, batch))
            self._reconcilers[batch_id] = Reconciler(self._study, batch, market)
            self._reconcilers[batch_id].reconcile()
        return self._reconcilers[batch_id]

"""The payments that wait for the researcher, as the money card lists them."""

from collections import defaultdict
from typing import NamedTuple

from attention_mnist.core.payments.problems import needing_attention
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.claims import claim_name
from attention_mnist.core.store.listings import sessions_of_claims
from attention_mnist.core.store.transaction import Transaction


class Waiting(NamedTuple):
    claim: str
    session_id: int | None
    amount_cents: int


def waiting_by_advice(tx: Transaction, kind: Kind) -> dict[str, list[Waiting]]:
    if not (attention := needing_attention(tx, kind)):
        return {}
    sessions = {claim_name(claim_id): session_id for claim_id, session_id in sessions_of_claims(tx)}
    groups = defaultdict(list)
    for each in attention:
        groups[each.advice].append(Waiting(each.claim, sessions.get(each.claim), each.amount_cents))
    return dict(groups)

"""A batch's HITs. Each is noted before it is made, and can be found again by its annotation."""

import re
import secrets
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.marketplace import ATTEMPTS, InDoubt
from attention_mnist.core.store.batches import Posting, list_postings, save_posting
from attention_mnist.core.study import Study
from attention_mnist.mturk.client import Client, Refused, ShortOfFunds

Hit = dict[str, Any]

CLOCK_SKEW_S = 20
_BRAND_NEW_S = 600


def cents_of(dollars: str) -> int:
    return int(Decimal(dollars) * 100)


def label(study: Study) -> str:
    """Begins the annotation of each of the study's HITs, and the name of each of its qualifications."""
    return f"attention-mnist {study.id}"


class Hits:
    def __init__(self, study: Study, batch: Batch, client: Client) -> None:
        self._study, self._batch, self._client = study, batch, client

    def postings(self, prefix: str) -> list[Posting]:
        """With the id of any HIT that was made though we never heard so."""
        postings = self.noted(prefix)
        if lost := {self._annotation(each): each for each in postings if each.remote_id is None}:
            for hit in self._client.pages("list_hits", "HITs"):
                if posting := lost.get(hit.get("RequesterAnnotation", "")):
                    self.save(replace(posting, remote_id=hit["HITId"]))
            return self.noted(prefix)
        return postings

    def noted(self, prefix: str) -> list[Posting]:
        with self._study.database.read() as tx:
            return list_postings(tx, self._batch.id, prefix)

    def save(self, posting: Posting) -> None:
        with self._study.database.write() as tx:
            save_posting(tx, self._batch.id, posting)

    def get(self, posting: Posting) -> Hit | None:
        """None if it was never made, or has been deleted."""
        if posting.remote_id is None:
            return None
        try:
            hit: Hit = self._client.call("get_hit", HITId=posting.remote_id)["HIT"]
        except Refused as error:
            if error.code == "hitdoesnotexist":
                return None
            raise
        return None if hit["HITStatus"] == "Disposed" else hit

    def assignments(self, hit: Hit) -> list[dict[str, Any]]:
        return list(self._client.pages("list_assignments_for_hit", "Assignments", HITId=hit["HITId"]))

    def create(self, posting: Posting, **fields: Any) -> None:
        self.save(posting)
        try:
            hit_id = self._client.call(
                "create_hit",
                MaxAssignments=posting.places,
                RequesterAnnotation=self._annotation(posting),
                UniqueRequestToken=self._token(posting),
                **fields,
            )["HIT"]["HITId"]
        except (Refused, ShortOfFunds) as error:
            if isinstance(error, ShortOfFunds) or not error.is_repeat:
                self._count_refusal()
                raise
            hit_id = self._made_earlier(posting, error)
        self.save(replace(posting, remote_id=hit_id))

    def enlarge(self, posting: Posting, hit: Hit, places: int) -> None:
        """MTurk takes a rise, not a total, so the HIT itself is read to learn what happened."""
        try:
            self._client.call(
                "create_additional_assignments_for_hit",
                HITId=hit["HITId"],
                NumberOfAdditionalAssignments=places - hit["MaxAssignments"],
                UniqueRequestToken=self._token(replace(posting, places=places)),
            )
        except Refused:
            places = (self.get(posting) or hit)["MaxAssignments"]
        self.save(replace(posting, places=places))

    def has_expired(self, hit: Hit) -> bool:
        return bool(hit["Expiration"].timestamp() <= self._study.clock() + CLOCK_SKEW_S)

    def is_brand_new(self, hit: Hit) -> bool:
        return bool(hit["CreationTime"].timestamp() > self._study.clock() - _BRAND_NEW_S)

    def is_on_offer(self, hit: Hit) -> bool:
        """A HIT whose places are all accepted opens again when one is returned, unless it has expired."""
        status = hit["HITStatus"]
        return bool(status == "Assignable" or (status == "Unassignable" and not self.has_expired(hit)))

    def expire_in(self, hit: Hit, seconds: float) -> None:
        # MTurk refuses a time that it has been given before, so each differs a little.
        at_s = int(self._study.clock() + seconds) - secrets.randbelow(max(abs(int(seconds)) // 100, 1))
        try:
            self._client.call("update_expiration_for_hit", HITId=hit["HITId"], ExpireAt=at_s)
        except Refused as error:
            if not error.is_repeat:
                raise

    def new_qualification(self, purpose: str) -> str:
        """Under a fresh name each try: one that we never heard of has no holders, and does no harm."""
        for _ in range(ATTEMPTS):
            with suppress(InDoubt):
                reply = self._client.call(
                    "create_qualification_type",
                    repeatable=False,
                    Name=f"{label(self._study)} {secrets.token_hex(4)}",
                    Description=purpose,
                    QualificationTypeStatus="Active",
                )
                return str(reply["QualificationType"]["QualificationTypeId"])
        raise InDoubt("MTurk did not answer the request for a qualification.")

    def _made_earlier(self, posting: Posting, error: Refused) -> str:
        for candidate in re.findall(r"\b[A-Z0-9]{20,64}\b", error.words):
            hit = self.get(replace(posting, remote_id=candidate))
            if hit and hit.get("RequesterAnnotation") == self._annotation(posting):
                return str(candidate)
        for found in self.postings(posting.name):
            if found.name == posting.name and found.remote_id:
                return found.remote_id
        raise InDoubt("MTurk says that a HIT was made already, but does not list it yet.")

    def _annotation(self, posting: Posting) -> str:
        return f"{label(self._study)} {self._batch.link_code[:8]} {posting.name}"

    def _refusals(self) -> int:
        return sum(each.places for each in self.noted("refusals"))

    def _count_refusal(self) -> None:
        """A refused request may have used up its token, so the next gets another."""
        self.save(Posting("refusals", self._refusals() + 1, None))

    def _token(self, posting: Posting) -> str:
        return f"{self._batch.link_code[:16]}-{posting.name}-{posting.places}-{self._refusals()}"

"""What a sync found and did."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from attention_mnist.core.errors import UserError
from attention_mnist.core.payments.problems import Attention
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.store.batches import Kind


@dataclass
class SyncReport:
    kind: Kind | None = None
    currency: str = ""
    batches: int = 0
    sessions: int = 0
    submissions: int = 0
    places_added: int = 0
    done: bool = True  # nothing is on offer and nobody is working
    attention: list[Attention] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @contextmanager
    def collecting(self, batch: Batch) -> Iterator[None]:
        """One marketplace's trouble must not keep another's participants waiting."""
        try:
            yield
        except UserError as error:
            self.errors.append(f"Batch {batch.id} ({batch.recruiter}): {error}")
            self.done = False

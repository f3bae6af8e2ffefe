"""How likely a yes is, counted in the training scenes.

Existence and uniqueness count scenes, after the history is pruned. The first stage drops questions on
attributes and relations, and those on disjoint regions that instantiated nothing. The second concerns a scene
that lacks such an object: `exclude` leaves it out, and `keep` drops the question for it. `exclude` is the
default because it was the better calibrated on KITTI, in `python -m benchmarks.turing choices`.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from attention_mnist.turing.bitsets import Layout, packed
from attention_mnist.turing.facts import Facts
from attention_mnist.turing.geometry import Flags
from attention_mnist.turing.questions import History, Question, instantiated
from attention_mnist.turing.regions import Region
from attention_mnist.turing.scenes import Scene
from attention_mnist.turing.vocabulary import Vocabulary

# What becomes of a training scene that lacks an object which was instantiated in a disjoint region.
Pruning = Literal["keep", "exclude"]

_CACHE_BITS = 8 * 128 * 2**20


class Estimate(NamedTuple):
    yes: int
    pool: int  # the training scenes, objects or pairs that agree with the history

    @property
    def share(self) -> float:
        return self.yes / self.pool if self.pool else 0.5


class ScenePool(NamedTuple):
    scenes: int
    size: int
    free: int  # objects that the history has not instantiated


class Search(NamedTuple):
    """An answered existence or uniqueness question."""

    type: str
    attributes: tuple[str, ...]
    region: Region
    unique: bool
    answer: bool


Searches = tuple[Search, ...]


def searches_in(history: History) -> Searches:
    return tuple(
        Search(asked.type, asked.attributes, asked.region, asked.kind == "uniqueness", step.answer)
        for step in history
        if (asked := step.question).region is not None
    )


class _Ranking(NamedTuple):
    within: tuple[int, ...]  # the scenes that disagree with at most 0, 1, 2... answers
    free: int


class Estimators:
    """The three estimators. Sets of scenes, objects and pairs are integers; see `bitsets`."""

    def __init__(self, scenes: Sequence[Scene], vocabulary: Vocabulary, pruning: Pruning) -> None:
        facts = Facts(scenes, vocabulary)
        self.vocabulary = vocabulary
        self.pruning = pruning
        self.layout = Layout(facts.counts)
        self._facts = facts
        self._pairs = first, second = facts.pairs()
        self._related = {name: packed(facts.related(name, first, second)) for name in vocabulary.relations}
        self._converse = {name: packed(facts.related(name, second, first)) for name in vocabulary.relations}
        self._flags = cache(self._find_flags)
        self._set = cache(self._build_set)
        self.sets_per_cache = min(4096, _CACHE_BITS // (self.layout.scenes.bit_length() + 1))
        self.matching = lru_cache(self.sets_per_cache)(self._matching)
        self._replay = lru_cache(self.sets_per_cache // 4)(self._replay_last)
        self._ranking = lru_cache(self.sets_per_cache // 64 + 1)(self._rank_by_last)

    def estimate(self, history: History, question: Question) -> Estimate:
        if question.region is not None:
            pool = self.scene_pool(searches_in(history), question.region)
            found = self.matching(question.type, question.attributes, question.region)
            return self.count(found, pool, unique=question.kind == "uniqueness")
        if question.kind == "attribute":
            group = self.vocabulary.attributes[question.attributes[0]].group
            agreeing = self.object_pool(history, question.objects[0], group)
            return Estimate((agreeing & self.having(question)).bit_count(), agreeing.bit_count())
        agreeing = self._pair_pool(history, question)
        return Estimate((agreeing & self._related[question.relation]).bit_count(), agreeing.bit_count())

    # Existence and uniqueness

    def scene_pool(self, searches: Searches, region: Region) -> ScenePool:
        """Prunes the history for a question about this region, and replays the rest in every scene."""
        keep = self.pruning == "keep"
        pruned = [
            (search, keep and not meets)  # whether the second stage may drop it, scene by scene
            for search in searches
            if (meets := search.region.meets(region)) or (search.unique and search.answer)
        ]
        return self._replay(tuple(pruned))

    def likest(self, searches: Searches, pool: ScenePool, at_least: int) -> ScenePool:
        """The part of a pool that disagrees with the fewest answers of the whole, unpruned history."""
        for within in self._ranking(searches).within:
            if (size := (scenes := pool.scenes & within).bit_count()) >= at_least:
                return ScenePool(scenes, size, pool.free)
        return pool

    def count(self, found: int, pool: ScenePool, *, unique: bool) -> Estimate:
        saying_yes = self.layout.with_one if unique else self.layout.with_any
        return Estimate(saying_yes(found & pool.free, pool.scenes).bit_count(), pool.size)

    def _replay_last(self, pruned: tuple[tuple[Search, bool], ...]) -> ScenePool:
        if not pruned:
            return ScenePool(self.layout.scenes, self.layout.scenes.bit_count(), self.layout.objects)
        (scenes, _, free), (last, optional) = self._replay(pruned[:-1]), pruned[-1]
        agreeing, free = self._put(last, scenes, free)
        scenes = scenes if optional else agreeing
        return ScenePool(scenes, scenes.bit_count(), free)

    def _rank_by_last(self, searches: Searches) -> _Ranking:
        if not searches:
            return _Ranking((self.layout.scenes,), self.layout.objects)
        within, free = self._ranking(searches[:-1])
        agreeing, free = self._put(searches[-1], self.layout.scenes, free)
        levels = (fewer | (same & agreeing) for fewer, same in pairwise((0, *within)))
        return _Ranking((*levels, self.layout.scenes), free)

    def _put(self, search: Search, scenes: int, free: int) -> tuple[int, int]:
        """The scenes that give the same answer, and the objects that are still free afterwards."""
        found = self.matching(search.type, search.attributes, search.region) & free
        saying_yes = (self.layout.with_one if search.unique else self.layout.with_any)(found, scenes)
        if search.unique and search.answer:
            free ^= found & self.layout.objects_of(saying_yes)
        return _narrowed(scenes, saying_yes, search.answer), free

    def visible_in(self, region: Region) -> int:
        return self._set("region", region, None)

    def _matching(self, type_name: str, attributes: tuple[str, ...], region: Region) -> int:
        found = self._set("type", type_name, None) & self.visible_in(region)
        for name in attributes:
            found &= self._set("attribute", name, None)
        return found

    # Attributes and relations. With a `side`, a set holds pairs whose first (0) or second (1) object fits.

    def object_pool(self, history: History, number: int, group: str, side: int | None = None) -> int:
        """Training objects that agree with what is known about this one, within one group."""
        found = instantiated(history)[number]
        agreeing = self._set("type", found.type, side)
        if self.vocabulary.uses_place(group):
            agreeing &= self._set("region", found.region, side)
        for name in found.attributes:
            if self.vocabulary.attributes[name].group == group:
                agreeing &= self._set("attribute", name, side)
        for step in history:
            asked = step.question
            if asked.objects == (number,) and self.vocabulary.attributes[asked.attributes[0]].group == group:
                agreeing = _narrowed(agreeing, self.having(asked, side), step.answer)
        return agreeing

    def having(self, question: Question, side: int | None = None) -> int:
        first = self._set("attribute", question.attributes[0], side)
        last = self._set("attribute", question.attributes[-1], side)
        return first | last if question.join == "or" else first & last

    def _pair_pool(self, history: History, question: Question) -> int:
        group = self.vocabulary.relations[question.relation].group
        first, second = question.objects
        agreeing = self.object_pool(history, first, group, 0) & self.object_pool(history, second, group, 1)
        for step in history:
            asked = step.question
            if asked.kind != "relation" or self.vocabulary.relations[asked.relation].group != group:
                continue
            if asked.objects == (first, second):
                agreeing = _narrowed(agreeing, self._related[asked.relation], step.answer)
            elif asked.objects == (second, first):
                agreeing = _narrowed(agreeing, self._converse[asked.relation], step.answer)
        return agreeing

    def _build_set(self, what: str, value: str | Region, side: int | None) -> int:
        flags = self._flags(what, value)
        return self.layout.objects_where(flags) if side is None else packed(flags[self._pairs[side]])

    def _find_flags(self, what: str, value: str | Region) -> Flags:
        if isinstance(value, Region):
            return self._facts.boxes.partly_in(value)
        return self._facts.of_type(value) if what == "type" else self._facts.having(value)


def _narrowed(pool: int, saying_yes: int, answer: bool) -> int:
    return pool & saying_yes if answer else pool ^ (pool & saying_yes)

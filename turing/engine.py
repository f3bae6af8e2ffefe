"""The query engine: which question comes next."""

import gc
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, islice
from random import Random
from typing import NamedTuple

from attention_mnist.core.errors import UserError
from attention_mnist.core.wording import counted
from attention_mnist.turing.estimators import Estimate, Estimators, Pruning, ScenePool, Searches, searches_in
from attention_mnist.turing.questions import History, Question, instantiated
from attention_mnist.turing.regions import REGIONS, Region
from attention_mnist.turing.scenes import Scene
from attention_mnist.turing.vocabulary import Vocabulary
from attention_mnist.turing.wording import in_english

MIN_POOL = 80
MAX_QUESTIONS = 200
NO_FILTER = 0.5  # a tolerance that every estimate meets

_ATTRIBUTES_PER_OBJECT = 5
_RELATIONS_PER_OBJECT = 4  # after which no new pair is begun
_SHORTLIST = 3  # of this many askable questions, the one nearest to a half is asked
_DESCRIPTIONS_PER_REGION = 200
_LIKEST_SCENES = 160

# Makes questions of one form from the single ones, each with the training objects that say yes.
_Form = Callable[[dict[Question, int]], Iterator[tuple[Question, int]]]


@dataclass(frozen=True)
class Settings:
    tolerance: float = 0.10
    max_questions: int = 40
    # Better calibrated than "keep" on street scenes, for fewer questions: see `benchmarks.turing choices`.
    pruning: Pruning = "exclude"
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.tolerance <= NO_FILTER:
            raise UserError(
                f"The tolerance is {self.tolerance}, but must be above 0 and at most {NO_FILTER}."
            )
        if not 1 <= self.max_questions <= MAX_QUESTIONS:
            raise UserError(f"A scene can have 1 to {MAX_QUESTIONS} questions, not {self.max_questions}.")


class Proposal(NamedTuple):
    question: Question
    estimate: Estimate


class Engine:
    """Knows the training scenes, and of a test scene only its history."""

    def __init__(
        self,
        scenes: Sequence[Scene],
        vocabulary: Vocabulary,
        settings: Settings | None = None,
        estimators: Estimators | None = None,
    ) -> None:
        """`estimators` are those of another engine with the same scenes, vocabulary and pruning."""
        if len(scenes) < MIN_POOL:
            raise UserError(
                f"You gave {counted(len(scenes), 'training scene')}, but a question is only asked when "
                f"at least {MIN_POOL} agree with the answers so far. Each answer halves them, so bring 1,000 "
                "or more."
            )
        self.vocabulary = vocabulary
        self.settings = settings or Settings()
        self.estimators = estimators or Estimators(scenes, vocabulary, self.settings.pruning)
        self._filtering = self.settings.tolerance < NO_FILTER
        self._openings = lru_cache(self.estimators.sets_per_cache // 4)(self._find_openings)
        self._descriptions = {
            region: list(islice(self._common_in(region), _DESCRIPTIONS_PER_REGION)) for region in REGIONS
        }
        if not estimators:
            gc.collect()  # loading has made a full collection due, which would otherwise hold up a question

    def propose(self, scene: str, history: History, rejected: Collection[Question] = ()) -> Proposal | None:
        """The same seed, scene name, history and rejections always give the same question."""
        if len(history) >= self.settings.max_questions:
            return None
        random = Random(f"{self.settings.seed} {scene} {len(history)}")
        spent = {*rejected, *(step.question for step in history)}
        for stage in self._story_line(history, random):
            fresh = (proposal for proposal in stage if proposal.question not in spent)
            if shortlist := list(islice(fresh, _SHORTLIST if self._filtering else 1)):
                question, estimate = min(shortlist, key=lambda found: abs(found.estimate.share - 0.5))
                return Proposal(
                    replace(question, text=in_english(question, history, self.vocabulary)), estimate
                )
        return None

    def _story_line(self, history: History, random: Random) -> Iterator[Iterator[Proposal]]:
        """Instantiate an object, explore its attributes, then its relations, then move on."""
        last = history[-1] if history else None
        if last and last.question.kind == "existence" and last.answer:
            yield self._askable(history, [replace(last.question, kind="uniqueness")])
        if last and (last.instantiates or last.question.objects):
            yield from self._exploration(history, random)
        dead_ends: list[Proposal] = []
        searches = searches_in(history)
        # Small regions tend to come first: an answer about a large one shrinks the pool of all that it meets.
        for region in sorted(REGIONS, key=lambda region: random.expovariate(1) * region.area):
            yield self._existence_questions(searches, region, random, dead_ends)
        yield iter(dead_ends)

    def _exploration(self, history: History, random: Random) -> Iterator[Iterator[Proposal]]:
        newest = len(instantiated(history))
        so_far = [step.question.kind for step in history if max(step.question.objects, default=0) == newest]
        if "relation" not in so_far and len(so_far) < _ATTRIBUTES_PER_OBJECT:
            for form in random.sample([_singles, _compounds], 2):
                yield self._attribute_questions(history, newest, form, random)
        questions = self._relation_questions(history, newest, random)
        pair = set(history[-1].question.objects)  # staying with a pair reaches its rarer relations
        yield self._askable(history, [each for each in questions if set(each.objects) == pair])
        if so_far.count("relation") < _RELATIONS_PER_OBJECT:
            yield self._askable(history, questions)

    def _is_unpredictable(self, estimate: Estimate) -> bool:
        margin = self.settings.tolerance * estimate.pool + 1e-9
        return estimate.pool >= MIN_POOL and abs(estimate.yes - estimate.pool / 2) <= margin

    def _askable(self, history: History, questions: Sequence[Question]) -> Iterator[Proposal]:
        for question in questions:
            if self._is_unpredictable(estimate := self.estimators.estimate(history, question)):
                yield Proposal(question, estimate)

    def _existence_questions(
        self, searches: Searches, region: Region, random: Random, dead_ends: list[Proposal]
    ) -> Iterator[Proposal]:
        """Yields those that a uniqueness question could follow, and sets the others aside."""
        estimators = self.estimators
        if (
            not self._descriptions[region]
            or (pool := estimators.scene_pool(searches, region)).size < MIN_POOL
        ):
            return
        # Only the region's own objects matter, and without the others the same pool recurs often.
        pool = pool._replace(free=pool.free & estimators.visible_in(region))
        # Without the filter every description will do, so none needs counting before it is drawn.
        if not (openings := self._openings(region, pool) if self._filtering else self._descriptions[region]):
            return
        likest = estimators.likest(searches, pool, _LIKEST_SCENES) if self._filtering else pool
        for question in _shuffled(openings, random):
            found = estimators.matching(question.type, question.attributes, region)
            # Pruning forgets that the scene is crowded or empty elsewhere. The scenes most like it do not.
            if self._is_unpredictable(estimators.count(found, likest, unique=False)):
                estimate = estimators.count(found, pool, unique=False)
                then = Estimate(estimators.count(found, pool, unique=True).yes, estimate.yes)
                if not self._filtering or self._is_unpredictable(then):
                    yield Proposal(question, estimate)
                else:
                    dead_ends.append(Proposal(question, estimate))

    def _find_openings(self, region: Region, pool: ScenePool) -> list[Question]:
        matching, count = self.estimators.matching, self.estimators.count
        return [
            each
            for each in self._descriptions[region]
            if self._is_unpredictable(count(matching(each.type, each.attributes, region), pool, unique=False))
        ]

    def _attribute_questions(
        self, history: History, number: int, form: _Form, random: Random
    ) -> Iterator[Proposal]:
        groups = defaultdict(list)
        for name in self.vocabulary.attributes_of(instantiated(history)[number].type):
            groups[self.vocabulary.attributes[name].group].append(name)
        for group in random.sample(list(groups), len(groups)):
            pool = self.estimators.object_pool(history, number, group)
            if (size := pool.bit_count()) < MIN_POOL:
                continue
            singles = [Question("attribute", attributes=(name,), objects=(number,)) for name in groups[group]]
            random.shuffle(singles)
            having = {question: pool & self.estimators.having(question) for question in singles}
            for question, saying_yes in form(having):
                if self._is_unpredictable(estimate := Estimate(saying_yes.bit_count(), size)):
                    yield Proposal(question, estimate)

    def _relation_questions(self, history: History, newest: int, random: Random) -> list[Question]:
        found = instantiated(history)
        questions = [
            Question("relation", objects=(first, second), relation=name)
            for earlier in range(1, newest)
            for name, relation in self.vocabulary.relations.items()
            for first, second in [(newest, earlier), (earlier, newest)][: 1 + relation.ordered]
            if relation.joins(found[first].type, found[second].type)
        ]
        random.shuffle(questions)
        return questions

    def _common_in(self, region: Region) -> Iterator[Question]:
        """Descriptions of up to two attributes, shortest first, without those too rare to near a half."""
        matching, everything = self.estimators.matching, self.estimators.scene_pool((), region)
        least = (NO_FILTER - self.settings.tolerance) / 2
        described: set[int] = set()

        def is_useful(type_name: str, *attributes: str) -> bool:
            found = matching(type_name, attributes, region)
            if found in described or self.estimators.count(found, everything, unique=False).share <= least:
                return False
            described.add(found)
            return True

        names: dict[str, list[str]] = {name: [] for name in self.vocabulary.types if is_useful(name)}
        yield from (Question("existence", type_name, region) for type_name in names)
        for type_name in names:
            for name in self.vocabulary.attributes_of(type_name):
                if is_useful(type_name, name):
                    names[type_name].append(name)
                    yield Question("existence", type_name, region, (name,))
        for type_name in names:
            for pair in combinations(names[type_name], 2):
                fewer = min(matching(type_name, (name,), region).bit_count() for name in pair)
                implied = matching(type_name, pair, region).bit_count() >= 0.9 * fewer  # as a loop is by a 6
                if not implied and is_useful(type_name, *pair):
                    yield Question("existence", type_name, region, pair)


def _shuffled(questions: Sequence[Question], random: Random) -> Iterator[Question]:
    """Draws only as far as it is read, which is seldom far."""
    left = list(questions)
    while left:
        place = random.randrange(len(left))
        yield left[place]
        left[place] = left[-1]
        left.pop()


def _singles(having: dict[Question, int]) -> Iterator[tuple[Question, int]]:
    return iter(having.items())


def _compounds(having: dict[Question, int]) -> Iterator[tuple[Question, int]]:
    """`a and b` and `a or b`, where both halves matter."""
    for (one, first), (other, second) in combinations(having.items(), 2):
        if (both := first & second) not in (first, second):
            names = one.attributes + other.attributes
            yield Question("attribute", attributes=names, join="or", objects=one.objects), first | second
            yield Question("attribute", attributes=names, objects=one.objects), both

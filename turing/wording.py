"""Questions in plain English."""

from attention_mnist.turing.questions import History, Question, instantiated
from attention_mnist.turing.regions import Region
from attention_mnist.turing.vocabulary import Vocabulary


def in_english(question: Question, history: History, vocabulary: Vocabulary) -> str:
    if question.region is not None:
        return _search(question, question.region, history, vocabulary)
    names = [object_names(history, vocabulary)[number] for number in question.objects]
    if question.kind == "attribute":
        return f"Is it true that {names[0]} {_has(question, vocabulary)}?"
    says = vocabulary.relations[question.relation].says or f"is {_spaced(question.relation)}"
    return f"Is it true that {names[0]} {says} {names[1]}?"


def object_names(history: History, vocabulary: Vocabulary) -> dict[int, str]:
    """Such as `car #2`. The sign keeps `digit #2` apart from the digit 2."""
    found = instantiated(history)
    return {number: f"{_noun(question, vocabulary)} #{number}" for number, question in found.items()}


def describe(question: Question, vocabulary: Vocabulary) -> str:
    """Such as `car that is parked`."""
    noun = _noun(question, vocabulary)
    return f"{noun} that {_has(question, vocabulary)}" if question.attributes else noun


def _search(question: Question, region: Region, history: History, vocabulary: Vocabulary) -> str:
    amount = "any" if question.kind == "existence" else "exactly one"
    known = [f"#{number}" for number, found in instantiated(history).items() if found.type == question.type]
    apart = f", apart from {' and '.join(known).replace(' and ', ', ', len(known) - 2)}" if known else ""
    where = "the image" if region.area == 1 else "the marked region"
    return f"At least partly in {where}{apart}, is there {amount} {describe(question, vocabulary)}?"


def _noun(question: Question, vocabulary: Vocabulary) -> str:
    return vocabulary.types[question.type].noun or _spaced(question.type)


def _has(question: Question, vocabulary: Vocabulary) -> str:
    phrases = [vocabulary.attributes[name].says or _attribute_phrase(name) for name in question.attributes]
    return f" {question.join} ".join(phrases)


def _attribute_phrase(name: str) -> str:
    key, _, value = _spaced(name).partition("=")
    return f"has the {key} {value}" if value else f"is {key}"


def _spaced(name: str) -> str:
    return name.replace("_", " ")

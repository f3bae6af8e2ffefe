"""Reads what a talking model writes. A reply that could mean two things is refused, never guessed at."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from PIL.Image import Image

from attention_mnist.core.runs import ask
from attention_mnist.core.task import RuleError
from attention_mnist.core.user_code import OwnCode, without_secrets

GLIMPSE_COLOUR = "#ffb938"  # of outlines and frames, as on the participants' pages
MOST_CHARACTERS = 4000  # of a longer reply, only a marked answer at its end is read
NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_ANSWER_KEY = (
    r"(?:final[ _])?(?:answers?|choices?|class(?:es)?|labels?|digits?|letters?|guess|prediction|click)"
)
_MARKED = re.compile(rf"(?:(?<![\w\"]){_ANSWER_KEY} *:|<answer>|\\boxed\{{)\s*([^\n<}}]+)", re.I)
_NEGATION = (
    r"(?:\b(?:not|no|never|neither|nor|cannot|except|unlike(?:ly)?|impossible|wrong|ruled? out|\w+n't)\b)"
)
_DOUBT = re.compile(rf"{_NEGATION} (?:be )?(?:\w+ly |quite |yet |100% )?(?:sure|certain)|\bno doubt", re.I)
_NUMBER = r"(?<![\w.])(-?\d+(?:\.\d+)?)(?!\.?\d)"
_PAIR = re.compile(rf"{_NUMBER}(?: ?px)? *[,;] *{_NUMBER}(?! *[,;] *-?\d)")

# Each mention of a class becomes one character of a private range, so that its name is no longer a word.
_FIRST_MARK = 0xF0000
_MARK = "[\U000f0000-\U000ffffd]"
_FILLER = r"(?:or|and|an?|the|maybe|perhaps|possibly|probably|even|digit|letter|number)\b"
_LIST = re.compile(rf"{_MARK}(?:(?:[\s,;/&\"'()]|(?<=\n)- |{_FILLER})*{_MARK})*", re.I)
_DENIED = re.compile(
    rf"(?:{_NEGATION}|rather than|instead of)(?: (?:be|look like))?(?:[\s\"']|{_FILLER})*{_MARK}"
    rf"(?: n?or (?:an? )?{_MARK})*",
    re.I,
)
_NOT_A_CLASS = re.compile(
    r"\d[\d.]* ?%|\b(?:glimpse|patch|click|step|confidence:?) #?\d[\d.]*(?: of \d+)?"
    r"|\b(?:this|that|which|each|no|another|any|hidden|right|last|next|first|hard) one\b"
    r"|\bone(?= (?!or\b|and\b)[a-z])"
    rf"|\b(?:\d+|{'|'.join(NUMBER_WORDS)})(?: (?!or\b|and\b|with\b|has\b)[a-z]{{3,}})? "
    r"(?:stroke|line|loop|curve|patch|glimpse|pixel|point|square|dot|shape|part|cell|bar)(?:e?s)?\b",
    re.I,
)
_NOT_A_LETTER = re.compile(r"\b(?:e\.g|i\.e)\.|\b[IAa](?='\w| (?!or\b|and\b|is\b)[\"']?\w)|(?<=\w)'\w\b")

T = TypeVar("T")


def converse(own: OwnCode, picture: Image, text: str, read: Callable[[str], T]) -> T:
    """Asking again says what was wrong, or a model without randomness would only repeat itself."""

    def attempt(complaint: str) -> T:
        reply = own.example(picture.copy(), f"{text}\n\n{complaint}" if complaint else text)
        reply = json.dumps(reply, default=str) if isinstance(reply, dict | list | tuple) else str(reply)
        try:
            return read(reply)
        except RuleError as error:
            shown = without_secrets(" ".join(reply.split()), own.secrets)[:80]
            raise RuleError(f"The reply {shown!r} is not valid. {error}") from error

    return ask(attempt, own)


def read_yes_or_no(reply: str) -> bool:
    text = _DOUBT.sub("", _gist(reply)).casefold().strip()
    if text.rstrip(".") in ("1", "0", "y", "n"):
        return text[0] in "1y"
    yes = re.search(r"\b(?:yes|yeah|yep|true)\b", text)
    # Most often "no" is a word of a sentence, as in "no idea".
    no = re.search(r"\b(?:nope|false)\b|\bno\b(?! +(?!(?:there|it|the|that|i|or|and|because)\b)\w)", text)
    is_hedged = re.search(rf"(?:{_NEGATION}|\b(?:if|whether)\b)[^.,;:!\n]*\b(?:yes|true|false)\b", text)
    if bool(yes) == bool(no) or is_hedged:
        raise RuleError("Reply with Yes or with No.")
    return bool(yes)


def read_point(reply: str) -> tuple[float, float]:
    """x and y."""
    text = _gist(reply)
    xs, ys = ({*map(float, re.findall(rf"\b{axis}\"? *[=:]? *\"?{_NUMBER}", text, re.I))} for axis in "xy")
    points = {(x, y) for x in xs for y in ys}
    if not re.search(r"\b(?:rows?|col(?:umn)?s?|y, ?x)\b|%|(?:\d+ *, *){2}\d", text, re.I):
        pairs = _PAIR.findall(text) or re.findall(rf"^\W*?{_NUMBER}\s+{_NUMBER}\W*$", text)
        points |= {(float(x), float(y)) for x, y in pairs}
    if re.search(rf"{_NEGATION}[^\w,.]*(?:at\W*)?(?:x\W*)?\d", text, re.I):
        points = set()
    # Two small fractions are probably shares of the picture, but may be pixels.
    if len(points) != 1 or any(max(each) <= 1 and sum(each) != sum(map(int, each)) for each in points):
        raise RuleError("Reply with one position in pixels, as x, y.")
    return points.pop()


def read_classes(reply: str, classes: Sequence[str]) -> list[str]:
    """All that the reply names must stand in one list, such as "a 7 or maybe a 1"."""
    text = reply.strip() if reply.strip() in classes else _gist(reply)
    for separator in (r"\s*,\s*", r"\s+"):
        if set(named := re.split(separator, text)) <= set(classes):
            return [name for name in classes if name in named]
    text = _DOUBT.sub("", _DENIED.sub("", _with_marks(text, classes)))
    lists = {frozenset(re.findall(_MARK, each)) for each in _LIST.findall(text)}
    is_unclear = re.search(_NEGATION, text, re.I) or (classes[0].isdigit() and re.search(r"\d", text))
    if len(lists) != 1 or is_unclear:
        raise RuleError("Reply with one or more of the classes, separated by commas, and nothing else.")
    marks = lists.pop()
    return [name for at, name in enumerate(classes) if chr(_FIRST_MARK + at) in marks]


def is_final(reply: str, button: str) -> tuple[bool, str]:
    """Whether the reply presses the button that ends a trial, and the rest of it."""
    text, words = _spoken(reply), re.escape(button).replace(r"\ ", "[ _]")
    declined = rf"{_NEGATION}[^.,;\n]*{words}|{words}\W*(?:no|false)\b"
    is_pressed = bool(re.search(words, text, re.I)) and not re.search(declined, text, re.I)
    # Before a colon, the words mark the choice itself.
    return is_pressed, re.sub(rf"(?:not (?:my )?)?{words}(?!\"? *:)", "", text, flags=re.I)


def _spoken(reply: str) -> str:
    """Without a model's thinking aloud and its Markdown."""
    text = re.sub(r"```(?:json|text)?|[*`$]", "", reply.rpartition("</think>")[2].partition("<think>")[0])
    return text.translate(_PLAIN_QUOTES).strip()[-MOST_CHARACTERS:]


def _gist(reply: str) -> str:
    """The part that is set apart as the answer, in JSON or after a word such as "Answer:", or else all."""
    text = _spoken(reply)
    if braces := re.search(r"\{.*\}", text, re.DOTALL):
        with suppress(ValueError, RecursionError):
            fields = json.loads(braces[0])
            answers = [value for key, value in fields.items() if re.fullmatch(_ANSWER_KEY, key, re.I)]
            answers = [each for each in answers if not isinstance(each, bool)] or answers
            if answers or len(fields) == 1:
                return "\n; also ".join(map(_as_text, answers or fields.values()))
    if not (marked := list(_MARKED.finditer(text))):
        return "" if len(text) >= MOST_CHARACTERS else text
    # A list may go on below its heading.
    return "\n; also ".join(
        text[each.start(1) :].partition("\n\n")[0] if each[1].startswith("- ") else each[1].strip()
        for each in marked
    )


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_as_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _with_marks(text: str, classes: Sequence[str]) -> str:
    keeps_case = len({name.lower() for name in classes}) < len(classes)
    fold: Callable[[str], str] = str if keeps_case else str.lower
    marks: dict[str, str] = {}
    for at, name in enumerate(classes):
        word = NUMBER_WORDS[int(name)] if name in set("0123456789") else name.replace("_", " ")
        marks = {fold(word): chr(_FIRST_MARK + at)} | marks | {fold(name): chr(_FIRST_MARK + at)}
    if "a" in marks and re.fullmatch(r"(?:A(?: [A-Z])+|a(?: [a-z])+)\W*", text):
        return ""  # its first word may be an article or a letter
    text = _DOUBT.sub("", _NOT_A_CLASS.sub("", re.sub(_MARK, "", text)))
    if any(len(name) == 1 and name.isalpha() for name in classes):
        text = _NOT_A_LETTER.sub(lambda found: found[0] if found[0] == "'t" else "", text)
    names = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    mention = re.compile(rf"(?<!\w)(?<!\w')(?<!\d\.)(?<!-)(?:{names})(?!\w|\.\d)", 0 if keeps_case else re.I)
    return mention.sub(lambda found: marks.get(fold(found[0]), "?"), text)

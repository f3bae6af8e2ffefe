"""Reads a class list as spreadsheets and course systems such as Canvas save it, or as someone typed it."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.roster import Member, marks
from attention_mnist.core.store.roster import name_key
from attention_mnist.core.table_text import (
    HEADER_SEARCH_LINES,
    NO_VALUE,
    candidates,
    column_places,
    fitted,
    reading,
    squeezed,
    trimmed,
)
from attention_mnist.core.wording import on_lines

MOST_PEOPLE = 10_000
MOST_BYTES = 20_000_000
LONGEST_VALUE = 200

_WHOSE = "(student|participant|user|member|person|your)s?"
_LOGIN = "username|(sis)?login(id)?|netid"
# For each column, the names that it goes by, squeezed. Earlier ones win.
_NAMES = {
    "name": (
        "name",
        f"({_WHOSE})?(full|display)name|(student|participant|your)s?name|names",
        "students?",
        "participants?|person|firstname(last|sur)name",
    ),
    "first_name": (f"({_WHOSE})?(first|given|fore)names?", "first|vorname|pr[ée]nom|nombre|voornaam"),
    "last_name": (f"({_WHOSE})?(last|family|sur)name", "last|nachname|nom(defamille)?|apellidos?|achternaam"),
    "email": ("email", f"({_WHOSE})?e?mail(s|addr?ess?e?|id)?", "(adressede)?courriel|(direcciónde)?correo"),
    "student_id": (
        "studentsisid",  # beside it, "Student ID" is Canvas's own number
        "studentid",
        "student(number|no|nr)|idnumber|matrikel(nummer|nr)|orgdefinedid",
        "sis(user)?id",
        _LOGIN,
        "(user|participant)?id",
    ),
}
_DELIMITERS = "\t;|,"
_ADDRESS = re.compile(r"[^\s@<>(),;:\"]+@[^\s@<>(),;:\"]+\.\w+")
# Canvas's and Blackboard's own rows, and what people put under a list.
_NOBODY = re.compile(
    r"points possible|student, test|test student|.*_previewuser\b.*|(grand |sub)?(totals?|sum|count)(\W.*)?",
    re.IGNORECASE,
)
_TOO_WIDE = 'Put quotes around a name with a comma, as in "Lee, Ann", or name every column.'

Line = tuple[int, list[str]]


@dataclass(frozen=True, repr=False)
class Roster:
    members: list[Member]
    notices: list[str]  # they give lines, never names


def read_roster(path: str | Path, parameters: Sequence[str] = ()) -> Roster:
    """`parameters` are the study's link parameters, for which the list may have columns."""
    path = Path(path)
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is over {MOST_BYTES // 10**6} MB. Keep only the names and addresses.")
    with reading(path):
        if "\0" in (text := path.read_text(encoding="utf-8-sig")):
            raise UnicodeError
        header, lines = _split(text)
    if len(lines) > MOST_PEOPLE:
        raise UserError(f"{path} has over {MOST_PEOPLE:,} people. Split it, and launch with each part.")
    notices = []
    if header:
        width = len(header)
        lines = [(at, fitted(path, at, row, width, _TOO_WIDE)) for at, row in lines if row != header]
        places = _named_places(path, header, lines, parameters)
    else:
        above, lines, places = _guessed_places(path, lines)
        notices.append(f"{path} has no header that we know, so its columns were told by what they hold.")
        if above:
            notices.append(f"Taken for a title or a header: {on_lines(above)}.")
    members = [each for at, row in lines if (each := _member(path, at, row, places))]
    members, repeats = _without_repeats(path, members)
    if not members:
        raise UserError(
            f"{path} lists nobody. Give it the columns name and email, and a row for each person."
        )
    if not any(each.name for each in members):
        notices.append(f"No names were found in {path}. If it has them, call their column name.")
    if repeats:
        notices.append(f"Listed again, and given one link: {on_lines(repeats)}.")
    if 0 < len(lacking := [each.line for each in members if not each.email]) < len(members):
        notices.append(f"No e-mail address, so hand out the link yourself: {on_lines(lacking)}.")
    return Roster(members, notices)


def _split(text: str) -> tuple[list[str], list[Line]]:
    """The header, if there is one, and the rows below it."""
    start = "\n".join(text.split("\n", HEADER_SEARCH_LINES)[:HEADER_SEARCH_LINES])
    readings = {each: list(_lines(start, each, strict=False)) for each in _DELIMITERS}
    (known, width), at, delimiter = max(
        ((_as_header(row, lines), -at, each) for each, lines in readings.items() for at, row in lines),
        default=((0, 0), 0, ","),
    )
    if not known:
        splitting = (d for d, lines in readings.items() if 2 * sum(len(r) > 1 for _, r in lines) > len(lines))
        return [], list(_lines(text, next(splitting, "\t")))
    lines = list(_lines(text, delimiter if width > 1 else "\t"))  # one column may hold "Lee, Ann" unquoted
    place = sum(number < -at for number, _ in lines)
    return lines[place][1], lines[place + 1 :]


def _lines(text: str, delimiter: str, *, strict: bool = True) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    for row in reader:
        cells = [_plain(cell) for cell in row]
        if any(map(str.isalnum, "".join(cells))) and not cells[0].lower().startswith(("sep=", "# ")):
            yield reader.line_num, cells


def _plain(cell: str) -> str:
    if not cell.isprintable():
        cell = re.sub("[\x00-\x1f\x7f-\x9f]", " ", re.sub("[\u200b\u200e\u200f\u2060\ufeff\xad]", "", cell))
    return unicodedata.normalize("NFC", trimmed(" ".join(cell.split())))


def _as_header(row: list[str], lines: Sequence[Line]) -> tuple[int, int]:
    """How many of our columns the row names, and its width."""
    if any("@" in cell for cell in row):
        return 0, 0
    places = {place for patterns in _NAMES.values() for place in candidates(patterns, row)}
    # A column of roles says "Student" in every row.
    others = [other for _, other in lines if other != row]
    return sum(not any(other[at : at + 1] == [row[at]] for other in others) for at in places), len(row)


def _named_places(
    path: Path, header: list[str], lines: Sequence[Line], parameters: Sequence[str]
) -> dict[str, int]:
    filled = [name if any(row[at] for _, row in lines) else "" for at, name in enumerate(header)]
    own = {f"?{name}": (squeezed(name), f"{squeezed(name)}s") for name in parameters}
    places = column_places(path, _NAMES | own, filled)
    for name in parameters:
        if f"?{name}" in places and any(candidates(patterns, [name]) for patterns in _NAMES.values()):
            raise UserError(
                f"{path}: the column {name} says who a person is, which must stay out of the data. "
                "Take it out of links.parameters in study.toml."
            )
    if "email" not in places and (place := _address_column(lines)) is not None:
        is_login = candidates([_LOGIN], [header[place]])  # or else it is a heading in another language
        places["login" if is_login else "email"] = place
    return places


def _address_column(lines: Sequence[Line]) -> int | None:
    counts = Counter(at for _, row in lines for at, cell in enumerate(row) if "@" in cell)
    return next((at for at, count in counts.most_common(1) if 2 * count >= len(lines) - 1), None)


def _guessed_places(path: Path, lines: list[Line]) -> tuple[list[int], list[Line], dict[str, int]]:
    """The lines to pass over, the rows and their columns."""
    if len(lines) == 1 and all("@" in cell for cell in lines[0][1] if cell):  # the "To" of a message
        lines = [(number, [cell]) for number, cell in enumerate(filter(None, lines[0][1]), start=1)]
    places, above = {}, []
    if (address := _address_column(lines)) is not None:
        places["email"] = address
        while not any("@" in cell for cell in lines[0][1]):
            above.append(lines.pop(0)[0])
    width = max((len(row) for _, row in lines), default=0)
    lines = [(at, row + [""] * (width - len(row))) for at, row in lines]
    columns = {at: [row[at] for _, row in lines if row[at]] for at in range(width) if at != address}
    columns = {at: cells for at, cells in columns.items() if cells}
    numbers = [at for at, cells in columns.items() if all(re.search(r"\d", cell) for cell in cells)]
    words = [at for at in columns if at not in numbers]
    if words and all(" " in cell for cell in columns[words[0]]):
        del words[1:]  # whole names, so the rest is something else
    if len(words) > 2 or (lines and not (words or places or len(numbers) == 1)):
        raise UserError(
            f"{path} has no header. Add a first row that calls its columns name, email and so on."
        )
    places |= zip(("name", "more_name"), words, strict=False)
    distinct = [at for at in numbers if len({*columns[at]}) >= len({tuple(row) for _, row in lines})]
    places |= zip(["student_id"], distinct, strict=False)
    return above, lines, places


def _member(path: Path, line: int, row: list[str], places: Mapping[str, int]) -> Member | None:
    cells = {column: row[place] for column, place in places.items()}
    for column in (column for column, cell in cells.items() if len(cell) > LONGEST_VALUE):
        raise UserError(f"{path}, line {line}: {column} has over {LONGEST_VALUE} characters. Shorten it.")
    name, more, first, last = (cells.get(key, "") for key in ("name", "more_name", "first_name", "last_name"))
    email, login, student_id = (
        "" if (cell := cells.get(key, "")).lower() in NO_VALUE else cell.removeprefix("#")  # Brightspace's
        for key in ("email", "login", "student_id")
    )
    email = login if "@" in login else email
    student_id = re.sub(r"(?<=\d)[.,]0$", "", student_id)  # a program took it for a number
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", student_id):
        raise UserError(
            f"{path}, line {line}: a spreadsheet has rounded the id to {student_id}. "
            "Export the list afresh, and give it without saving it from there."
        )
    if "@" in name:  # Ann Lee <ann@example.org>
        name, email = "", email or name
    found = _ADDRESS.findall(email)
    beside = _ADDRESS.sub("", email).replace("mailto:", "").strip(' <>(),;."')
    name, first, last = _names(f"{name} {more}".strip() or beside * bool(found and not first), first, last)
    if not (name or email or student_id) or (not found and _NOBODY.fullmatch(name or email or student_id)):
        return None
    # "ann lee@example.org" is a slip, and not Ann with the address lee@example.org.
    is_slip = beside and "<" not in email and beside not in name
    if email and (len(found) != 1 or is_slip):
        raise UserError(f"{path}, line {line}: {email!r} is not one e-mail address. Correct it, or clear it.")
    parameters = {column[1:]: cell for column, cell in cells.items() if column[0] == "?"}
    return Member(line, name, first, last, found[0] if found else "", student_id, parameters)


def _names(name: str, first: str, last: str) -> tuple[str, str, str]:
    """The whole name, and its parts where the list tells them."""
    if name and bool(first) != bool(last) and (first or last) not in name:  # as in "Vorname, Name"
        name, first, last = "", first or name, last or name
    if name.count(",") == 1 and not (first or last):
        last, first = (part.strip() for part in name.split(","))
    return name or f"{first} {last}".strip(), first, last


def _without_repeats(path: Path, members: Sequence[Member]) -> tuple[list[Member], list[int]]:
    kept: dict[int, Member] = {}
    by_mark: dict[str, int] = {}
    by_name: dict[str, Member] = {}
    repeats = []
    for each in members:
        key = name_key(each.name)
        same = next((kept[by_mark[mark]] for mark in marks(each) if mark in by_mark), None)
        if same and key and same.name and name_key(same.name) != key:
            raise UserError(
                f"{path}: lines {same.line} and {each.line} have one address or id, but different names. "
                "Delete one, or give each person their own."
            )
        namesake = by_name.setdefault(key, each)
        if key and not same and namesake is not each and not (marks(each) and marks(namesake)):
            raise UserError(
                f"{path}: lines {namesake.line} and {each.line} have one name. If they are two people, "
                "give each an e-mail address or a student id. If not, delete one."
            )
        if same:
            repeats.append(each.line)
            kept[same.line] = replace(same, email=same.email or each.email, name=same.name or each.name)
        else:
            kept[each.line] = each
        by_mark |= dict.fromkeys(marks(each), (same or each).line)
    return list(kept.values()), repeats

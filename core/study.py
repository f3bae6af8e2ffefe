"""A study: its folder, settings, stimulus sets and database."""

import copy
import os
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from attention_mnist.core.backup import upgrade
from attention_mnist.core.errors import UserError
from attention_mnist.core.files import read_text
from attention_mnist.core.recruiting.batches import Batch, Terms, create_batch, get_batch, terms_of
from attention_mnist.core.recruiting.feasibility import require_feasible
from attention_mnist.core.settings.model import DEFAULTS, Settings
from attention_mnist.core.settings.read import read_settings
from attention_mnist.core.settings.template import settings_file
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, StimulusSet
from attention_mnist.core.store.batches import BatchStatus, Kind
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.facts import get_fact
from attention_mnist.core.store.integrity import load_stored_set, require_whole
from attention_mnist.core.store.location import DATABASE_FILE, locate, note_home, require_home
from attention_mnist.core.store.stimulus_sets import publish_sets
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.task import RuleError, Rules

DOCUMENTS = ("consent.md", "debrief.md")
# What garbled or missing rows raise, where SQLite itself has noticed nothing.
_SIGNS_OF_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, sqlite3.Error)
_GITIGNORE = """# Participants' data, and the tokens and link codes stored with it, stay out of git.
*.db
*.db-*
*.lock
backups/
review.html
"""


class Study:
    settings: Settings
    sets: list[StimulusSet]
    documents: dict[str, str]  # Markdown by file name
    _stamps: list[tuple[Path, int, int]]

    def __init__(self, folder: Path, clock: Callable[[], float] = time.time) -> None:
        self.folder = folder
        self.clock = clock
        self._stored_sets: dict[int, StimulusSet] = {}
        self._batch_tasks: dict[int, str] = {}
        self._published: list[StimulusSet] = []
        self._database_setting: str | None = None
        self._read_files()
        self._database_setting = self.settings.server.database
        require_home(folder, self._database_setting)

    @classmethod
    def open(cls, folder: str | Path, *, clock: Callable[[], float] = time.time) -> Self:
        """Reads and checks the study's files, and brings its database up to date."""
        folder = Path(folder)
        require_study(folder)
        study = cls(folder, clock)
        try:
            upgrade(folder, study.database)
            study.refresh()
            note_home(folder, study.settings.server.database, study.id)
        except BaseException as error:
            study.__exit__(type(error), error, None)
            raise
        return study

    @staticmethod
    def create(
        folder: str | Path,
        *,
        stimulus_set: StimulusSet | None = None,
        fixed_first_glimpse: bool = False,
        settings: Settings | None = None,
        sets: Sequence[StimulusSet] = (),
        documents: Mapping[str, str] | None = None,
    ) -> Path:
        """Writes a runnable study, by default on the shipped digits, into a new or empty folder.

        `sets` is for more than one `stimulus_set`. `documents` is Markdown by file name, in place of ours.
        """
        require_empty(folder := Path(folder))
        settings = settings or Settings(task=Rules(first_glimpse="fixed" if fixed_first_glimpse else "free"))
        for each in [*filter(None, [stimulus_set]), *sets] or [StimulusSet.load(SHIPPED_DIGITS)]:
            each.save(folder / "stimuli" / f"{each.name}.npz")
        for name in DOCUMENTS:
            markdown = (documents or {}).get(name) or read_text(DEFAULTS / name)
            (folder / name).write_text(markdown, encoding="utf-8")
        with (folder / ".gitignore").open("a", encoding="utf-8") as ignored:
            ignored.write(_GITIGNORE)
        (folder / "study.toml").write_text(settings_file(settings), encoding="utf-8")
        return folder

    def on(self, database: Database) -> Self:
        """The same files with another copy of the data, such as a backup's."""
        other = copy.copy(self)
        other.database, other._stored_sets, other._batch_tasks = database, {}, {}
        return other

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        try:
            if isinstance(error, _SIGNS_OF_DAMAGE) and self.database.path:
                require_whole(self.database)
        finally:
            self.close()

    def refresh(self) -> None:
        """Takes up edits to the study's files. After a faulty edit it raises, and keeps what it had."""
        if self._file_stamps() != self._stamps:
            self._read_files()
        if self._published is not self.sets:
            publish_sets(self.database, self.sets)
            self._published = self.sets

    @cached_property
    def database(self) -> Database:
        """Made when first wanted, so that checking a study's files leaves none behind."""
        return Database(locate(self.folder, self.settings.server.database))

    @cached_property
    def id(self) -> str:
        """Tells this study from any other. Its copies and backups share it."""
        with self.database.read() as tx:
            return str(get_fact(tx, "study_id"))

    @property
    def terms(self) -> Terms:
        """What a batch opened now would offer."""
        return terms_of(self.settings, sum(len(each.stimuli) for each in self.sets))

    def sets_of(self, batch: Batch) -> list[StimulusSet]:
        """Those that the batch's condition shows, or all if its own have been removed."""
        shown = [each for each in self.sets if not batch.condition or batch.condition.shows(each.name)]
        return shown or self.sets

    def open_batch(
        self,
        kind: Kind,
        places: int,
        *,
        recruiter: str = "link",
        status: BatchStatus = "open",
        trials_only: bool = False,
        details: dict[str, Any] | None = None,
    ) -> Batch:
        """Opens places on the present terms, with no budget check: paid batches go through `launch`."""
        with self.database.write() as tx:
            return create_batch(
                tx,
                kind,
                recruiter,
                places,
                self.terms,
                status=status,
                trials_only=trials_only,
                details=details,
            )

    def stored_set(self, tx: Transaction, set_id: int) -> StimulusSet:
        """A set as it was when a trial used it."""
        if set_id not in self._stored_sets:
            self._stored_sets[set_id] = load_stored_set(self.database, tx, set_id)
        return self._stored_sets[set_id]

    def task_of_batch(self, tx: Transaction, batch_id: int) -> str:
        """Terms never change, so a step need not read them."""
        if batch_id not in self._batch_tasks:
            self._batch_tasks[batch_id] = get_batch(tx, batch_id).terms.task
        return self._batch_tasks[batch_id]

    def _set_files(self) -> list[Path]:
        return sorted((self.folder / "stimuli").glob("[!.]*.npz"))

    def _file_stamps(self) -> list[tuple[Path, int, int]]:
        paths = [self.folder / "study.toml", *(self.folder / name for name in DOCUMENTS), *self._set_files()]
        return [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in paths if path.exists()]

    def _read_files(self) -> None:
        stamps = self._file_stamps()
        settings = read_settings(self.folder / "study.toml")
        if self._database_setting not in (None, settings.server.database):
            raise UserError(
                "server.database has changed, which takes a restart. If the study has data that "
                "`attention-mnist move-database` has not moved, run that first, or change the setting back."
            )
        sets = [StimulusSet.load(path) for path in self._set_files()]
        _check_sets(self.folder, sets, settings)
        for name in DOCUMENTS:
            if not (self.folder / name).is_file():
                raise UserError(
                    f"{self.folder / name} is missing. `attention-mnist init` writes one to start from."
                )
        self.documents = {name: read_text(self.folder / name) for name in DOCUMENTS}
        self.settings, self.sets, self._stamps = settings, sets, stamps


def require_empty(folder: Path) -> None:
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise UserError(f"{folder} already holds files, and nothing is overwritten. Choose another name.")


def require_study(folder: Path) -> None:
    if not (folder / "study.toml").is_file():
        raise UserError(
            f"{folder} is not a study: it has no study.toml. Make one with `attention-mnist init`."
        )
    if (folder / DATABASE_FILE).exists() and not os.access(folder / DATABASE_FILE, os.R_OK):
        raise UserError(
            f"{folder / DATABASE_FILE} belongs to another account. Run this as that one, or as root."
        )


def _check_sets(folder: Path, sets: list[StimulusSet], settings: Settings) -> None:
    if not sets:
        raise UserError(f"{folder} has no stimulus set. Add one with `attention-mnist stimuli build`.")
    names = [each.name for each in sets]
    for each in sets:
        if names.count(each.name) > 1:
            raise UserError(
                f"{folder / 'stimuli'} holds two sets called {each.name!r}. Move one of the files out."
            )
        if settings.exam and any(item.details is None for item in each.stimuli):
            raise UserError(f"The set {each.name!r} has no questions. Move it out of {folder / 'stimuli'}.")
    try:
        boards = [board for each in sets for board in each.boards]
        require_feasible(settings, boards, {each.name: len(each.stimuli) for each in sets})
    except RuleError as error:
        raise UserError(f"{folder / 'study.toml'}: {error}") from error

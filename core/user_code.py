"""Loads a researcher's own model: a class, a function or an object, given itself or as `module:Name`."""

import hashlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from attention_mnist.core.errors import UserError, suggestion

API_KEY = "api_key"  # the one argument that may change while a model stays the same
_SECRET_NAME = re.compile(r"(key|token|secret|password|auth\w*|credentials?)$", re.I)
_SECRET_IN_TEXT = re.compile(r"(\b(?:Bearer |\w*key=|\w*token=|sk-))[\w.~+/*%-]{8,}", re.I)
_WEIGHTS = "pth?|ckpt|safetensors|np[yz]|pkl|joblib|onnx|h5|keras|gguf"
_WEIGHTS_FILE = re.compile(rf"""["']([^"'\n]+\.(?:{_WEIGHTS}))["']""")

_sources: dict[str, tuple[object, str]] = {}  # by file: the import that read it, and what it held then


class Network(UserError):
    """A bare `torch.nn.Module`, whose inputs and outputs only its author can interpret."""

    def __init__(self, kind: type, methods: tuple[str, ...]) -> None:
        super().__init__(
            f"{kind.__name__} is a torch network. Wrap it in a class that has {methods[0]}() and calls it."
        )
        self.kind = kind


class OwnCode(NamedTuple):
    name: str
    example: Any  # an object with the model's methods, or a function
    make: Callable[[], Any]  # gives another such
    inputs: int | None  # that a function takes; None for an object with methods
    version: str | None  # of its code, arguments and weights; only `module:Name` has one
    secrets: tuple[str, ...]
    files: Mapping[str, str]  # by argument: a stamp of the file or folder that it names, as it was at first
    arguments: Mapping[str, Any]

    def unchanged_files(self) -> dict[str, str]:
        """What changes while the model runs, such as its log, is not something that it depends on."""
        return dict(self.files.items() & _files_named(self.arguments).items())

    @property
    def talks(self) -> bool:
        """It is a function from a picture and a text to a text."""
        return self.inputs == 2


def load_own(
    given: Any, arguments: Mapping[str, Any] | None, *, methods: tuple[str, ...], sole_input: str
) -> OwnCode:
    """A class, or a function that needs nothing but `arguments`, is called to make the model.

    A model has one of `methods`. Otherwise it is a function of `sole_input`, or of a picture and a text.
    """
    spec, arguments = given if isinstance(given, str) else None, dict(arguments or {})
    given = load_named(spec) if spec else given
    name = spec.rpartition(":")[2] if spec else getattr(given, "__name__", type(given).__name__)
    secrets, files = tuple(_secrets({**os.environ, **arguments})), _files_named(arguments)

    def has_methods(found: Any) -> bool:
        kind = found if inspect.isclass(found) else type(found)
        is_network = any(each.__module__ == "torch.nn.modules.module" for each in kind.__mro__)
        if not (has_them := any(hasattr(found, each) for each in methods)) and is_network:
            raise Network(kind, methods)
        return has_them

    is_object = (has_methods(given) or not callable(given)) and not inspect.isclass(given)
    if is_object and arguments:
        raise UserError(f"{name} is an object that is made already, so it takes no arguments.")
    needs = [] if is_object else _still_needed(name, given, arguments)
    make: Callable[[], Any]
    if is_object:
        example, make = given, partial(_copy, name, given)
    elif not needs:
        build = partial(_made, f"{name}()", partial(given, **arguments), secrets)
        unused = iter([example := build()])  # loading weights may be slow, so this one is not wasted

        def make() -> Any:
            return build() if (found := next(unused, None)) is None else found

    elif not inspect.isclass(given) and _are_inputs(needs, sole_input):
        example = partial(given, **arguments)
        make = partial(partial, example)
    else:
        forms = f" Or, if it is the model itself, let it take ({sole_input}) or (picture, text)."
        remedy = f"Give --arg {needs[-1]}=VALUE.{'' if inspect.isclass(given) else forms}"
        raise UserError(f"{name}() needs {' and '.join(needs)}. {remedy}")
    is_function = not has_methods(example) and callable(example)
    inputs = len(_still_needed(name, example, {})) if is_function else None
    return OwnCode(name, example, make, inputs, spec and _version(spec, arguments), secrets, files, arguments)


def load_named(spec: str) -> Any:
    """The module may be installed, lie in the working folder, or be given as `path/to/file.py`."""
    folder, module_name, name = _parts(spec)
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        module = import_module(module_name)
    except Exception as error:
        cause = cause_of(error, tuple(_secrets(os.environ)))
        raise UserError(f"Cannot import {module_name!r} from {folder}: {cause}") from error
    if not hasattr(module, name):
        public = [known for known in vars(module) if not known.startswith("_")]
        raise UserError(f"{module_name} has nothing called {name!r}. {suggestion(name, public)}")
    return getattr(module, name)


def cause_of(error: Exception, secrets: tuple[str, ...]) -> str:
    """One line that stands in for a traceback: the error, and the researcher's line that led to it."""
    where, frames = "", inspect.getinnerframes(error.__traceback__, 0) if error.__traceback__ else []
    theirs = [each for each in frames if not _is_ours(each.frame.f_globals.get("__name__", ""))]
    for each in theirs:
        if each.filename == theirs[0].filename:
            where = f" ({Path(each.filename).name}, line {each.lineno})"
    return f"{type(error).__name__}: {without_secrets(' '.join(str(error).split()), secrets):.300}{where}"


def without_secrets(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[hidden]")
    return _SECRET_IN_TEXT.sub(r"\1[hidden]", text)


def _parts(spec: str) -> tuple[Path, str, str]:
    module_name, _, name = spec.rpartition(":")
    if not module_name or not name:
        raise UserError(f"{spec!r} is not of the form module:Name, such as my_model:MyModel.")
    if module_name.endswith(".py"):
        return Path(module_name).resolve().parent, Path(module_name).stem, name
    return Path.cwd(), module_name, name


def _is_ours(module_name: str) -> bool:
    return module_name.partition(".")[0] in ("attention_mnist", "importlib")


def _secrets(named: Mapping[str, Any]) -> Iterator[str]:
    for name, value in named.items():
        if isinstance(value, Mapping):  # such as headers
            yield from _secrets(value)
        elif _SECRET_NAME.search(str(name)) and len(str(value)) >= 8:
            yield str(value)


def _still_needed(name: str, function: Callable[..., Any], arguments: Mapping[str, Any]) -> list[str]:
    """The parameters that have neither a default nor an argument."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError as error:
        raise UserError(f"{name} is built into Python, and is no model.") from error
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    known = [each.name for each in named]
    if all(each.kind != each.VAR_KEYWORD for each in parameters):
        for unknown in arguments.keys() - known:
            hint = suggestion(unknown, known) if known else "It takes none."
            raise UserError(f"{name}() has no argument {unknown!r}. {hint}")
    needed = [each for each in named if each.default is each.empty and each.name not in arguments]
    for each in needed:
        if each.kind == each.KEYWORD_ONLY:
            raise UserError(f"{name}() needs {each.name}. Give --arg {each.name}=VALUE.")
    return [each.name for each in needed]


def _are_inputs(needs: list[str], sole_input: str) -> bool:
    """Only the names tell a model's inputs from an argument that was forgotten, such as a checkpoint."""
    if len(needs) == 1:
        return sole_input.startswith(needs[0]) or needs[0] in ("obs", "observation", "state", "_")
    return len(needs) == 2 and needs[0] != sole_input


def _made(name: str, make: Callable[[], Any], secrets: tuple[str, ...]) -> Any:
    try:
        return make()
    except Exception as error:
        raise UserError(f"{name} failed. {cause_of(error, secrets)}") from error


def _copy(name: str, given: Any) -> Any:
    try:
        return deepcopy(given)
    except TypeError as error:
        raise UserError(f"{name} cannot be copied ({error}). Give its class, with its arguments.") from error


def _version(spec: str, arguments: Mapping[str, Any]) -> str:
    """Changes with the arguments, the researcher's modules, and the weights that either of them names."""
    folder, module_name, name = _parts(spec)
    sources = sorted(_own_sources(folder, module_name.partition(".")[0]))
    paths = [*_paths_in(arguments).values()] + [
        start / file for each in sources for file in _WEIGHTS_FILE.findall(each) for start in (Path(), folder)
    ]
    kept = sorted((key, repr(value)) for key, value in arguments.items() if key != API_KEY)
    weights = [each for path in paths for each in _stamps(path) if re.search(rf"\.({_WEIGHTS})$", each[0])]
    return _digest((module_name, name, kept, sources, weights))


def _paths_in(arguments: Mapping[str, Any]) -> dict[str, Path]:
    return {key: Path(value) for key, value in arguments.items() if isinstance(value, str | Path) and value}


def _files_named(arguments: Mapping[str, Any]) -> dict[str, str]:
    return {key: _digest(found) for key, path in _paths_in(arguments).items() if (found := _stamps(path))}


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _own_sources(folder: Path, package: str) -> Iterator[str]:
    """As they were imported, since that is the code which runs."""
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(file, str) or not file.endswith(".py") or name == "__main__":
            continue
        top = name.partition(".")[0]
        if top == package or (file.startswith(str(folder / top)) and not _is_ours(name)):
            if file not in _sources or _sources[file][0] is not module.__spec__:
                with suppress(FileNotFoundError):
                    _sources[file] = module.__spec__, Path(file).read_text("utf-8", "replace")
            yield _sources.get(file, (None, ""))[1]


def _stamps(path: Path) -> list[tuple[str, int, int]]:
    try:
        files = filter(Path.is_file, sorted(path.iterdir()) if path.is_dir() else [path])
        return [(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in files]
    except (OSError, ValueError):  # a text that is no path, such as a long prompt
        return []

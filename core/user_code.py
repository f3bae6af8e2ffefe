"""Loads a researcher's own class from its `module:Name`."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from attention_mnist.core.errors import UserError, suggestion


def load_named(spec: str) -> Any:
    """The module may be installed, lie in the working folder, or be given as `path/to/file.py`."""
    module_name, _, name = spec.rpartition(":")
    if not module_name or not name:
        raise UserError(f"{spec!r} is not of the form module:Name, such as my_model:MyModel.")
    folder = Path.cwd()
    if module_name.endswith(".py"):
        folder, module_name = Path(module_name).resolve().parent, Path(module_name).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        module = import_module(module_name)
    except (ImportError, SyntaxError, TypeError) as error:
        raise UserError(f"Cannot import {module_name!r} from {folder}: {error}") from error
    if not hasattr(module, name):
        public = [known for known in vars(module) if not known.startswith("_")]
        raise UserError(f"{module_name} has nothing called {name!r}. {suggestion(name, public)}")
    return getattr(module, name)

"""An editor runs no import hook. It looks for a module's file under the folders that pyproject.toml names."""

import ast
import subprocess
import tomllib

from support.data import CHECKOUT

TOOLS = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]


def output(*command):
    return subprocess.run(command, cwd=CHECKOUT, check=True, capture_output=True, text=True).stdout


def imported_modules():
    files = set(output("git", "ls-files", "-co", "--exclude-standard", "*.py").splitlines())
    for path in [CHECKOUT / name for name in files - set(TOOLS["pyright"]["exclude"])]:
        for node in ast.walk(ast.parse(path.read_bytes() if path.exists() else "")):
            if isinstance(node, ast.ImportFrom):
                yield node.module or ""
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


def test_make_test_lets_pyright_and_mypy_find_the_real_file_of_every_import():
    assert output("make", "--silent", "--dry-run", "links") in output("make", "--dry-run", "test")
    output("make", "links")
    root = TOOLS["mypy"]["mypy_path"]
    assert root in TOOLS["pyright"]["extraPaths"]
    names = {name for name in imported_modules() if name.startswith("attention_mnist.")}
    assert len(names) > 100
    for name in names:
        path = name.replace(".", "/")
        file = f"{path}/__init__.py" if (CHECKOUT / root / path).is_dir() else f"{path}.py"
        assert (CHECKOUT / root / file).samefile(CHECKOUT / file.removeprefix("attention_mnist/")), name

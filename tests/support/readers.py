"""Reads an export with mlcroissant and with Hugging Face's datasets, and compares every cell."""

import json
import socket
import warnings

import pytest

from attention_mnist.analysis import export, load
from attention_mnist.analysis.exports.manifest import MANIFEST
from support.analysis import read_rows


def read_by_others(source, scratch, format):
    """Returns the table that datasets gives by default, and mlcroissant's warnings."""
    data = load(source, free_text=True)
    folder = export(data, scratch / "export", format, free_text=True).folder.rename(scratch / "moved away")
    as_csv = folder if format == "csv" else export(data, scratch / "expected", free_text=True).folder
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="rdflib|mlcroissant")
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HOME", str(scratch / "hugging-face"))
        patch.setenv("CROISSANT_CACHE", str(scratch / "croissant"))
        for owner, name in ((socket.socket, "connect"), (socket, "getaddrinfo")):
            patch.setattr(owner, name, lambda *_, **__: pytest.fail("The network was used."))
        return _compare(folder, as_csv, scratch / "cache")


def _compare(folder, as_csv, cache):
    import datasets
    import mlcroissant

    described = mlcroissant.Dataset(folder / "croissant.json")
    counts = json.loads((folder / MANIFEST).read_text())["rows"]
    names = [file.partition(".")[0] for file in counts]
    assert sorted(each.name for each in described.metadata.record_sets) == sorted(names)
    assert not described.metadata.ctx.issues.errors
    dictionary = read_rows(folder / "data_dictionary.csv")
    offered = datasets.get_dataset_config_names(str(folder))
    assert offered == [name for name, count in zip(names, counts.values(), strict=True) if count]
    options = {"split": "train", "cache_dir": cache}
    kinds = {"text": str, "integer": int, "number": float, "flag": bool}
    for name, count in zip(names, counts.values(), strict=True):
        types = {column: type for table, column, type, _ in dictionary if table == name}
        expected = rows_in(as_csv / f"{name}.csv", types)
        by_croissant = [
            {key.partition("/")[2]: v.decode() if isinstance(v, bytes) else v for key, v in row.items()}
            for row in described.records(name)
        ]
        by_datasets = list(datasets.load_dataset(str(folder), name, **options)) if count else []
        assert len(expected) == count
        for found in (by_croissant, by_datasets):
            assert [{k: None if v == "" else v for k, v in row.items()} for row in found] == expected, name
            assert all(v is None or type(v) is kinds[types[k]] for row in found for k, v in row.items()), name
    unnamed = datasets.load_dataset(str(folder), **options)
    return unnamed.config_name, described.metadata.ctx.issues.warnings


def rows_in(path, types):
    """A CSV table as the manual says to read it, with no library's guesses."""
    header, *rows = read_rows(path)
    read = {"text": lambda text: text.removeprefix("'"), "integer": int, "number": float, "flag": int}
    return [
        {name: read[types[name]](cell) if cell else None for name, cell in zip(header, row, strict=True)}
        for row in rows
    ]

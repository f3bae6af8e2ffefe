"""croissant.json: an export's tables and terms, in MLCommons' Croissant 1.0 format."""

import json
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from attention_mnist.analysis.columns import Column
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.exports.contents import Table
from attention_mnist.analysis.exports.datasheet import NOT_STATED, summary_of
from attention_mnist.analysis.publication import commons_licence

CROISSANT = "croissant.json"

_TERMS = """citeAs column equivalentProperty extract field fileObject fileProperty fileSet format includes
isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate
separator source subField transform"""
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_TYPES = {
    "text": "sc:Text",
    "integer": "sc:Integer",
    "key": "sc:Integer",
    "number": "sc:Float",
    "flag": "sc:Boolean",
}
_MEDIA_TYPES = {".csv": "text/csv", ".parquet": "application/x-parquet"}


def write_croissant(
    data: Dataset, tables: Sequence[Table], folder: Path, sums: Mapping[str, str], day: date
) -> None:
    stated = data.publication
    images = [
        f"Images of {name}: licence: {terms.licence or NOT_STATED}. {terms.credit}".strip()
        for name, terms in stated.sets.items()
    ]
    ethics = [f"Ethics reference: {stated.ethics_reference}"] if stated.ethics_reference else []
    metadata = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": f"{data.name}: {data.kind} data",
        "description": "\n\n".join([*data.notes, summary_of(data), *images, *ethics]),
        "keywords": ["visual attention", f"{data.kind} data"],
        "creator": [{"@type": "sc:Person", "name": name} for name in stated.authors],
        "license": commons[1] if (commons := commons_licence(stated.licence)) else stated.licence,
        "citeAs": stated.citation,
        "url": stated.url,
        "version": stated.version,
        "datePublished": day.isoformat(),
        "distribution": [_file_object(folder, *each) for each in sums.items()],
        "recordSet": [_record_set(each) for each in tables],
    }
    text = json.dumps({key: value for key, value in metadata.items() if value}, indent=2)
    (folder / CROISSANT).write_text(text + "\n", encoding="utf-8")


def _file_object(folder: Path, file: str, sha256: str) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": file,
        "name": file,
        "contentUrl": file,
        "contentSize": f"{(folder / file).stat().st_size} B",
        "encodingFormat": _MEDIA_TYPES[Path(file).suffix],
        "sha256": sha256,
    }


def _record_set(table: Table) -> dict[str, Any]:
    return {
        "@type": "cr:RecordSet",
        "@id": table.name,
        "name": table.name,
        "description": f"The rows of {table.file}.",
        "field": [_field(table, column) for column in table.columns],
    }


def _field(table: Table, column: Column) -> dict[str, Any]:
    return {
        "@type": "cr:Field",
        "@id": f"{table.name}/{column.name}",
        "name": column.name,
        "description": column.meaning,
        "dataType": _TYPES[column.type],
        "source": {"fileObject": {"@id": table.typed_file}, "extract": {"column": column.name}},
    }

"""README.md, whose header tells Hugging Face's `datasets` which file holds each table."""

import json
from collections.abc import Sequence
from pathlib import Path

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.exports.contents import Table
from attention_mnist.analysis.exports.datasheet import DATASHEET, opening_of, terms_of
from attention_mnist.analysis.publication import commons_licence

CARD = "README.md"


def write_card(data: Dataset, tables: Sequence[Table], folder: Path) -> None:
    main = next(iter(data.task_tables), "trials")
    header = [f"tags: {json.dumps(['visual attention', f'{data.kind} data'])}"]
    if commons := commons_licence(data.publication.licence):
        header.append(f"license: {commons[0]}")
    header.append("configs:")
    for table in (each for each in tables if each.rows):  # `datasets` refuses one without rows
        header += [f"- config_name: {table.name}", f"  data_files: {table.typed_file}"]
        header += ["  default: true"] * (table.name == main)
    blocks = [
        "\n".join(["---", *header, "---"]),
        *opening_of(data),
        f"[{DATASHEET}]({DATASHEET}) describes the data and its files.",
        *terms_of(data),
    ]
    (folder / CARD).write_text("\n\n".join(blocks) + "\n", encoding="utf-8")

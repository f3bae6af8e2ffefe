"""Turns the report's sections into one HTML file, and its figures into files of their own."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path

import jinja2

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.exports.images import file_stem
from attention_mnist.analysis.overview import Analysis
from attention_mnist.analysis.report import fitting
from attention_mnist.analysis.report.blocks import Block, Chart, Section
from attention_mnist.analysis.report.sections import report_sections
from attention_mnist.analysis.report.style import styled
from attention_mnist.core.errors import UserError
from attention_mnist.core.files import replacing


def write_report(
    sources: Analysis | Sequence[Dataset],
    path: str | Path | None,
    *,
    sections: Sequence[Section] = (),
    figures: str | Path | None = None,
) -> None:
    """Writes the report to `path`, with any further `sections`, and PDF and SVG files to `figures`."""
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The report is a web page, so its name must end in .html, unlike {path}.")
    analysis = sources if isinstance(sources, Analysis) else Analysis(sources)
    with styled():
        content = report_sections(analysis, sections)
        drawn = {}
        for number, chart in enumerate(_charts(content), start=1):
            name, svg = f"{number:02d}-{file_stem(chart.name)}", _render(chart, "svg")
            drawn[id(chart)] = {"number": number, "name": name, "svg": base64.b64encode(svg).decode()}
            if figures is not None:
                _write(Path(figures) / f"{name}.svg", svg)
                _write(Path(figures) / f"{name}.pdf", _render(chart, "pdf"))
    if path is None:
        return
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("report.html").render(
        names=analysis.names,
        made=f"Made on {date.today()} by attention-mnist {version('attention-mnist')}",
        sections=content,
        fitting=fitting,
        type_of=lambda block: type(block).__name__,
        drawing=lambda chart: drawn[id(chart)],
    )
    _write(Path(path), page.encode())


def _charts(blocks: Iterable[Block]) -> Iterator[Chart]:
    for block in blocks:
        if isinstance(block, Section):
            yield from _charts(block.blocks)
        elif isinstance(block, Chart):
            yield block


def _render(chart: Chart, format: str) -> bytes:
    out = io.BytesIO()
    undated = {"Date": None} if format == "svg" else {"CreationDate": None}
    chart.figure.savefig(out, format=format, metadata=undated)
    return out.getvalue()


def _write(path: Path, content: bytes) -> None:
    with replacing(path.expanduser()) as scratch:
        scratch.write_bytes(content)

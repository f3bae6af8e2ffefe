"""Tables, exports, measures and reports.

The names below load on first use, so that importing a sub-package costs neither pandas nor matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from attention_mnist.analysis.dataset import Dataset
    from attention_mnist.analysis.exams.takers import Takers
    from attention_mnist.analysis.experiments.planning import plan
    from attention_mnist.analysis.exports.writing import export
    from attention_mnist.analysis.measures.comparison import compare_maps
    from attention_mnist.analysis.measures.summary import Measures, measure
    from attention_mnist.analysis.overview import Analysis, analyze
    from attention_mnist.analysis.report.page import write_report
    from attention_mnist.analysis.sources.any_source import load
    from attention_mnist.analysis.sources.played import from_progress

__all__ = [
    "Analysis",
    "Dataset",
    "Measures",
    "Takers",
    "analyze",
    "compare_maps",
    "export",
    "from_progress",
    "load",
    "measure",
    "plan",
    "write_report",
]

_MODULES = {
    "Analysis": "overview",
    "Dataset": "dataset",
    "Measures": "measures.summary",
    "Takers": "exams.takers",
    "analyze": "overview",
    "compare_maps": "measures.comparison",
    "export": "exports.writing",
    "from_progress": "sources.played",
    "load": "sources.any_source",
    "measure": "measures.summary",
    "plan": "experiments.planning",
    "write_report": "report.page",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""A study with its servers, and a crowd whose record is audited when the drill ends."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from attention_mnist.core.study import Study
from benchmarks.drills.audit import audit
from benchmarks.drills.processes import Server
from benchmarks.drills.report import Report
from benchmarks.drills.studies import make_study, right_answers
from benchmarks.drills.witness import Crowd

CROWD = 16
_COUNTS = ("acknowledged", "requests cut off", "asked to retry", "reloads", "stored but unanswered")


@dataclass
class Rig:
    folder: Path
    link: str
    check_answers: list[int]
    servers: list[Server]
    report: Report = field(default_factory=Report)

    @contextmanager
    def crowd(self, ports: Sequence[int] = (), *, timeout_s: float = 60) -> Iterator[Crowd]:
        ports = ports or [server.port for server in self.servers]
        with Crowd(self.link, self.check_answers, ports, CROWD, timeout_s) as crowd:
            crowd.wait_for(CROWD)
            yield crowd
        for server in self.servers:
            server.kill()  # so that only what was durable without a clean shutdown is found
            self.report.faults += server.faults()
            self.report.warnings.update(server.warnings())
        with Study.open(self.folder) as study:
            self.report.faults += crowd.faults + audit(study, crowd.record)
        self.report.figures["sessions"] = sum(each.what == "code" for each in crowd.record)
        self.report.figures |= {name: count for name in _COUNTS if (count := crowd.count(name))}


@contextmanager
def serving(
    folder: Path, database: str = "sqlite", kind: str = "digits", *, servers: int = 1
) -> Iterator[Rig]:
    """The study is closed before a server starts: an open connection would spare SQLite its recovery."""
    with Study.open(make_study(folder, database, kind)) as study:
        link = study.open_batch("simulated", 1_000_000).link_code
        answers = right_answers(study)
    with ExitStack() as stack:
        yield Rig(
            study.folder, link, answers, [stack.enter_context(Server(study.folder)) for _ in range(servers)]
        )

import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.server.dashboard.jobs import Jobs


def test_a_servers_two_processes_prepare_one_export_at_a_time(make_study, monkeypatch):
    study = make_study()
    first, second = Jobs(study), Jobs(study)
    monkeypatch.setattr(first, "_work", lambda *_, output: second.export("live", "csv", free_text=False))
    monkeypatch.setattr(second, "_work", lambda *_, output: output.write(b"zip"))
    with pytest.raises(UserError, match="Another export"):
        first.export("live", "csv", free_text=False)
    with second.export("live", "csv", free_text=False) as archive:
        assert archive.tell() == 3

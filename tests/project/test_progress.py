import sys
import threading

import pytest

from attention_mnist.cli import output


@pytest.fixture
def told(monkeypatch):
    """Set once something is written. No time need pass before that."""
    event, echo = threading.Event(), output.click.echo
    monkeypatch.delenv("ATTENTION_MNIST_QUIET")
    monkeypatch.setattr(output, "QUIET_S", 0.01)
    monkeypatch.setattr(output.click, "echo", lambda *args, **more: (echo(*args, **more), event.set()))
    return event


def test_quick_work_says_nothing(told, capsys, monkeypatch):
    monkeypatch.setattr(output, "QUIET_S", 60)
    with output.working("Copying"):
        pass
    assert capsys.readouterr() == ("", "")


def test_a_log_gets_lines_while_a_bar_runs(told, capsys):
    with output.progress_bar("Reading") as progress:
        progress(1200, 5000)
        for _ in range(2):
            told.clear()
            assert told.wait(30)
        out, err = capsys.readouterr()
    assert out == ""
    assert "Reading... 1,200 of 5,000, " in err


def test_a_terminal_is_left_clean_for_an_error(told, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with pytest.raises(KeyboardInterrupt), output.working("Copying"):
        assert told.wait(30)
        raise KeyboardInterrupt
    *_, last, blank, rest = capsys.readouterr().err.split("\r")
    assert last.startswith("Copying... ")
    assert (blank, rest) == (" " * len(last), "")

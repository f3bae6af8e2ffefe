"""torchvision's own downloader against a loopback server with small files in the official layout."""

import gzip
import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli import download
from attention_mnist.core.stimuli.datasets import load_characters, load_letters_split
from attention_mnist.core.stimuli.idx import PARTS_OF_SOURCE, read_from_disk, read_or_download
from support.pictures import idx_bytes

pytestmark = pytest.mark.torch


def packed_files(source, root):
    arrays = (np.full((3, 28, 28), 7), [1, 2, 3] if source == "mnist" else [10, 11, 12])
    return {
        f"{file.name}.gz": gzip.compress(idx_bytes(array))
        for part in PARTS_OF_SOURCE[source]
        for file, array in zip(part.files(root), arrays, strict=True)
    }


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {**files, "emnist-digits-train-images-idx3-ubyte.gz": b""}.items():
            archive.writestr(f"gzip/{name}", content)
    return buffer.getvalue()


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    from torchvision.datasets import EMNIST, MNIST

    digits = packed_files("mnist", tmp_path)
    files = {**digits, "gzip.zip": zipped(packed_files("emnist", tmp_path))}
    state = SimpleNamespace(files=files, fault=None, over=threading.Event())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content = files[self.path.rpartition("/")[2]]
            is_gone = state.fault == "gone" or self.path.startswith("/dead/")
            self.send_response(404 if is_gone else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            if state.fault == "stall":
                state.over.wait()
            elif not is_gone:
                self.wfile.write({"cut": content[:20], "other": content[::-1]}.get(state.fault, content))

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # the client hangs up on its first, probing request
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        checksums = {name: hashlib.md5(content).hexdigest() for name, content in files.items()}
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(MNIST, "mirrors", [f"{url}/dead/", f"{url}/"])
        monkeypatch.setattr(MNIST, "resources", [(name, checksums[name]) for name in digits])
        monkeypatch.setattr(EMNIST, "url", f"{url}/gzip.zip")
        monkeypatch.setattr(EMNIST, "md5", checksums["gzip.zip"])
        yield state
        state.over.set()
        server.shutdown()


def test_digits_come_from_the_next_mirror_with_progress(mirror, tmp_path, capsys):
    assert load_characters("mnist", tmp_path).labels.tolist() == [1, 2, 3, 1, 2, 3]
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "100" in printed.err and "%" in printed.err


def test_emnist_is_fetched_once_and_unpacked_only_as_needed(mirror, tmp_path):
    assert len(load_characters("emnist-upper", tmp_path)) == 3
    assert len(list(tmp_path.glob("EMNIST/raw/*"))) == 3
    mirror.fault = "gone"
    assert len(load_letters_split(tmp_path, read=read_or_download)) == 6


@pytest.mark.parametrize("fault", ["gone", "cut", "other", "stall"])
def test_a_failure_says_what_to_get_by_hand_and_doing_so_works(mirror, tmp_path, monkeypatch, fault):
    if fault == "stall":
        monkeypatch.setattr(download, "STALL_LIMIT_S", 0.2)
    mirror.fault, target = fault, tmp_path / "EMNIST" / "raw" / "gzip.zip"

    with pytest.raises(UserError, match=rf"Get http://127\S+/gzip.zip by hand, save it as {target} "):
        load_characters("emnist-upper", tmp_path)

    assert not list(target.parent.iterdir())
    target.write_bytes(mirror.files["gzip.zip"])
    assert len(load_characters("emnist-upper", tmp_path)) == 3


def test_an_archive_that_the_browser_unzipped_is_used(mirror, tmp_path):
    mirror.fault = "gone"
    zipfile.ZipFile(io.BytesIO(mirror.files["gzip.zip"])).extractall(tmp_path / "EMNIST" / "raw")

    assert len(load_characters("emnist-upper", tmp_path)) == 3


def test_a_wrong_file_saved_by_hand_is_kept_and_called_wrong(mirror, tmp_path):
    mirror.fault, target = "gone", tmp_path / "MNIST" / "raw" / "train-images-idx3-ubyte.gz"
    target.parent.mkdir(parents=True)
    target.write_text("<html>")

    with pytest.raises(UserError, match="wrong checksum"):
        load_characters("mnist", tmp_path)
    assert target.read_text() == "<html>"


def test_the_download_command_readies_a_root_for_use_without_torch(mirror, tmp_path):
    result = CliRunner().invoke(main, ["stimuli", "download", "emnist", "--data", str(tmp_path)])

    assert result.exit_code == 0, result.output
    assert len(load_letters_split(tmp_path, read=read_from_disk)) == 6

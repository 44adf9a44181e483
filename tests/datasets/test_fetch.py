"""Data sets by name, from a server on loopback."""

import hashlib
import re
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

from fastorder._cli import main
from fastorder.datasets import _download, _fetch, fetch, load
from fastorder.datasets._download import Source, read_sources

CONTENT = b"f,a,b\n1.5,1,0\n2.5,0,1\n"
HASHES = {
    "sha256": "sha256:" + hashlib.sha256(CONTENT).hexdigest(),
    # As `git hash-object` prints it.
    "git": "git:4f6196a6044c9670ae164cfad9c5aad0e5461155",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        fault = self.server.fault
        if fault == "silent":
            return
        self.send_response(404 if fault == "absent" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"cut": CONTENT[:9], "changed": CONTENT.upper()}.get(fault, CONTENT))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves the data set "Toy", with an empty cache in `tmp_path`."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.fault = [], None
        monkeypatch.setattr(_download, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("FASTORDER_DATA", str(tmp_path))
        monkeypatch.delenv("FASTORDER_OFFLINE")
        source = Source("repo/commit/a.csv", len(CONTENT), HASHES["sha256"])
        monkeypatch.setitem(read_sources(), "toy/a.csv", source)
        entry = _fetch.Entry(["toy/a.csv"], partial(load, labels=-2), "A test")
        monkeypatch.setitem(_fetch.ENTRIES, "Toy", entry)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def list_files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("algorithm", HASHES)
def test_a_file_is_downloaded_once(server, tmp_path, algorithm):
    read_sources()["toy/a.csv"] = Source("repo/commit/a.csv", None, HASHES[algorithm])
    for name in ("Toy", "toy"):
        assert fetch(name).Y.tolist() == [[1, 0], [0, 1]]
    assert server.paths == ["/repo/commit/a.csv"]
    assert list_files(tmp_path) == [tmp_path / "toy" / "a.csv"]


def test_data_home_comes_before_the_variable(server, tmp_path):
    fetch("toy", data_home=tmp_path / "other")
    assert list_files(tmp_path) == [tmp_path / "other" / "toy" / "a.csv"]


@pytest.mark.parametrize("algorithm", HASHES)
@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        ("silent", ConnectionError, "are you offline?"),
        ("absent", ConnectionError, "the server answered 404"),
        ("cut", ConnectionError, "was cut short"),
        ("changed", ValueError, "has the wrong hash"),
    ],
)
def test_a_failed_download_leaves_no_file(server, tmp_path, algorithm, fault, kind, message):
    read_sources()["toy/a.csv"] = Source("repo/commit/a.csv", None, HASHES[algorithm])
    server.fault = fault
    with pytest.raises(kind, match=re.escape(message)):
        fetch("toy")
    assert list_files(tmp_path) == []
    server.fault = None
    assert fetch("toy").X.tolist() == [[1.5], [2.5]]


def test_another_file_in_the_cache_is_neither_read_nor_replaced(server, tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy" / "a.csv").write_text("my own")
    with pytest.raises(ValueError, match="is not the published file"):
        fetch("toy")
    assert (tmp_path / "toy" / "a.csv").read_text() == "my own"


def test_downloads_can_be_turned_off(server, monkeypatch):
    monkeypatch.setenv("FASTORDER_OFFLINE", "1")
    with pytest.raises(ConnectionError, match=r"turned off.*save http://.*/a.csv as"):
        fetch("toy")
    assert server.paths == []


def test_a_set_without_an_address(server):
    with pytest.raises(FileNotFoundError, match="Imdb cannot be downloaded"):
        fetch("Imdb")


def test_the_command(server, tmp_path):
    run = partial(CliRunner().invoke, main)
    assert "no data set 'toys'; `fastorder fetch --list`" in run("fetch toy toys").stderr
    assert server.paths == []
    assert run("fetch toy").stdout == f"{tmp_path / 'toy' / 'a.csv'}\n"
    assert re.search(r"(?m)^emotions +0.38 MB +Trohidis", run("fetch --list").stdout)
    assert run("fetch").exit_code == 2


def test_each_set_that_has_an_address_is_pinned_by_a_commit_and_a_hash():
    sources = read_sources()
    assert all(re.match(r"[^/]+/[^/]+/[0-9a-f]{40}/", each.address) for each in sources.values())
    for entry in _fetch.ENTRIES.values():
        if entry.files[0] in sources:
            assert all(sources[file].hash for file in entry.files)


def test_the_emotions_of_goemotions_keep_their_numbers(tmp_path):
    (tmp_path / "labels").write_text("\n".join("abcdefghijkl"))
    rows = "".join(f'"say ""{number}"""\t{number},10\tid{number}\n' for number in range(12))
    (tmp_path / "a.tsv").write_text(rows)
    data = _fetch.ENTRIES["goemotions-test"].read(tmp_path / "a.tsv", tmp_path / "labels")
    assert data.texts[2] == 'say "2"'
    assert [data.label_names[label] for label in data.Y[2].nonzero()[0]] == ["c", "k"]

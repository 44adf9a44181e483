"""The cache of public files, and their download from pinned addresses."""

import csv
import hashlib
import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias

DataHome: TypeAlias = str | os.PathLike[str] | None

HOST = "https://raw.githubusercontent.com"
TIMEOUT = 10  # seconds without an answer


@dataclass(frozen=True)
class Source:
    """A public file: its repository, commit and path, and its size and hash if they are known."""

    address: str
    size: int | None
    hash: str

    def matches(self, path: Path) -> bool:
        if not self.hash:
            return True
        content = path.read_bytes()
        algorithm, expected = self.hash.split(":")
        if algorithm == "git":
            return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
        return hashlib.sha256(content).hexdigest() == expected


@cache
def read_sources() -> dict[str, Source]:
    """The files that can be downloaded, by their names in the cache."""
    sources = {}
    with open(Path(__file__).with_name("sources.csv"), encoding="utf-8", newline="") as table:
        for row in csv.DictReader(table):
            size = int(row["bytes"]) if row["bytes"] else None
            sources[row["file"]] = Source(row["address"], size, row["hash"])
    return sources


def find_home(data_home: DataHome) -> Path:
    folder = data_home or os.environ.get("FASTORDER_DATA")
    if folder:
        return Path(folder).expanduser()
    import pooch

    return Path(pooch.os_cache("fastorder"))


def fetch_file(name: str, home: Path, download: bool = True) -> Path:
    """The path of a file of `read_sources`, which is downloaded if it is absent."""
    source = read_sources()[name]
    path = home / name
    if not path.exists():
        url = f"{HOST}/{source.address}"
        if not download or os.environ.get("FASTORDER_OFFLINE"):
            raise ConnectionError(
                f"downloads are turned off; unset FASTORDER_OFFLINE, or save {url} as {path}"
            )
        _download(url, source, path)
    elif not source.matches(path):
        # A download is checked before it gets this name, so the file is somebody's own.
        raise ValueError(f"{path} is not the published file, as its hash differs; move it away")
    return path


def _download(url: str, source: Source, path: Path) -> None:
    import pooch
    import requests

    def download_and_check(url: str, temporary: str, _: object) -> None:
        download = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=TIMEOUT)
        download(url, temporary, None)
        if not source.matches(Path(temporary)):
            raise ValueError(f"the download of {url} has the wrong hash, and was discarded")

    # pooch has no algorithm for Git's hashes, so the downloader checks.
    store = pooch.Pooch(path.parent, "", registry={path.name: None}, urls={path.name: url})
    advice = f"Try again, or save it as {path}"
    try:
        store.fetch(path.name, downloader=download_and_check)
    except requests.HTTPError as error:
        raise ConnectionError(f"the server answered {error}. {advice}") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise ConnectionError(f"the download of {url} was cut short. {advice}") from error
    except requests.RequestException as error:
        raise ConnectionError(f"cannot reach {url}; are you offline? {advice}") from error

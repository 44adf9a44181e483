"""Public data sets by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from .._utils.names import number_names
from ._dataset import Dataset
from ._download import DataHome, fetch_file, find_home, read_sources
from ._load import load


@dataclass(frozen=True)
class Entry:
    """A data set: its files' names in the cache, what reads their paths, and who made it."""

    files: list[str]
    read: Callable[..., Dataset]
    credit: str


def _read_mulan(*paths: Path) -> Dataset:
    """The rows of one or more ARFF files. The last path is their list of labels."""
    first, *others = (load(path, xml=paths[-1]) for path in paths[:-1])
    if not others:
        return first
    parts = [first, *others]
    X = np.vstack([part.X for part in parts])
    return replace(first, X=X, Y=np.vstack([part.Y for part in parts]))


def _read_goemotions(comments: Path, emotions: Path) -> Dataset:
    names = emotions.read_text("utf-8").split()
    data = load(comments, "tags", text="text", drop="id", columns=["text", "tags", "id"])
    order = [data.label_names.index(str(number)) for number in range(len(names))]
    return replace(data, Y=data.Y.take(order, axis=1), label_names=names)


def _read_ecg(probabilities: Path, diagnoses: Path) -> Dataset:
    return load(probabilities, label_file=diagnoses)


def _read_hierarchy(splits: tuple[int, ...], path: Path) -> Dataset:
    with np.load(path) as arrays:
        rows = np.isin(arrays["split"], splits)
        X = arrays["X"][rows].astype(np.float64)
        Y = arrays["Y"][rows].astype(np.int32)
        return Dataset(X, Y, list(number_names("x", X.shape[1])), arrays["names"].tolist())


def _list_entries() -> dict[str, Entry]:
    entries = {}
    for name, labels, credit in [
        ("CHD_49", 6, "Shao et al. (2013)"),
        ("GpositivePseAAC", -4, "Xu et al. (2016)"),
        ("HumanPseAAC", -14, "Xu et al. (2016)"),
        ("PlantPseAAC", -12, "Xu et al. (2016)"),
        ("VirusPseAAC", -6, "Xu et al. (2016)"),
        ("Water-quality", 14, "Blockeel et al. (1999)"),
        ("Yeast", 14, "Elisseeff and Weston (2001)"),
    ]:
        entries[name] = Entry([f"{name}.arff"], partial(load, labels=labels), credit)

    for name, credit in [
        ("bibtex", "Katakis et al. (2008)"),
        ("cal500", "Turnbull et al. (2008)"),
        ("corel5k", "Duygulu et al. (2002)"),
        ("delicious", "Tsoumakas et al. (2008)"),
        ("emotions", "Trohidis et al. (2008)"),
        ("enron", "UC Berkeley's Enron Email Analysis Project"),
        ("flags", "Gonçalves et al. (2013)"),
        ("foodtruck", "Rivolli et al. (2017)"),
        ("medical", "Pestian et al. (2007)"),
    ]:
        entries[name] = Entry([f"{name}.arff", f"{name}.xml"], _read_mulan, credit)

    for name, credit in [("birds", "Briggs et al. (2013)"), ("scene", "Boutell et al. (2004)")]:
        train, test, xml = f"{name}-train.arff", f"{name}-test.arff", f"{name}.xml"
        entries[name] = Entry([train, test, xml], _read_mulan, credit)
        entries[f"{name}-train"] = Entry([train, xml], _read_mulan, credit)
        entries[f"{name}-test"] = Entry([test, xml], _read_mulan, credit)

    for part in ("train", "test"):
        files = [f"goemotions/{part}.tsv", "goemotions/labels.txt"]
        entries[f"goemotions-{part}"] = Entry(files, _read_goemotions, "Demszky et al. (2020)")

    for name, diagnoses in [("ecg", "gold_standard"), ("ecg-students", "medical_students")]:
        files = ["ecg/model.npy", f"ecg/{diagnoses}.csv"]
        entries[name] = Entry(files, _read_ecg, "Ribeiro et al. (2020)")

    entries["Imdb"] = Entry(["Imdb.arff.gz"], load, "Read (2010)")
    for part in ("train", "test"):
        entries[f"eisen-go-{part}"] = Entry([f"eisen-go-{part}.npz"], load, "Vens et al. (2008)")
    for name, credit in [
        ("derisi_FUN", "Vens et al. (2008)"),
        ("eisen_FUN", "Vens et al. (2008)"),
        ("eisen_GO", "Vens et al. (2008)"),
        ("gasch1_FUN", "Vens et al. (2008)"),
        ("gasch1_GO", "Vens et al. (2008)"),
        ("seq_FUN", "Vens et al. (2008)"),
        ("Enron_corr", "Klimt and Yang (2004)"),
        ("ImCLEF07A", "Dimitrovski et al. (2011)"),
    ]:
        files = [f"hierarchies/{name}.npz"]
        entries[f"{name}-train"] = Entry(files, partial(_read_hierarchy, (0, 1)), credit)
        entries[f"{name}-test"] = Entry(files, partial(_read_hierarchy, (2,)), credit)
    return entries


ENTRIES = _list_entries()


def find_name(name: str) -> str | None:
    """A data set's name as `ENTRIES` spells it, given it in any letter case."""
    return next((known for known in ENTRIES if known.lower() == name.lower()), None)


def find_entry(name: str) -> Entry:
    known = find_name(name)
    if known is None:
        raise ValueError(f"there is no data set {name!r}; `fastorder fetch --list` gives the names")
    return ENTRIES[known]


def fetch_files(name: str, *, data_home: DataHome = None, download: bool = True) -> list[Path]:
    """The paths of a data set's files, the one with the rows first."""
    files = find_entry(name).files
    home = find_home(data_home)
    if files[0] in read_sources():
        return [fetch_file(file, home, download) for file in files]
    path = home / files[0]
    if not path.exists():
        raise FileNotFoundError(
            f"{name} cannot be downloaded; docs/data.md says how to make {path}"
        )
    return [path]


def fetch(name: str, *, data_home: DataHome = None) -> Dataset:
    """Read a public data set, and download it first if it is not in the cache.

    Parameters
    ----------
    name : str
        Such as "emotions", in any letter case. ``fastorder fetch --list`` gives all names.
    data_home : str or path, optional
        The cache. By default ``$FASTORDER_DATA``, or else ``fastorder`` in the system's folder for
        caches.

    Raises
    ------
    ValueError
        If the name is unknown, or a file has the wrong hash.
    ConnectionError
        If a download fails. It leaves no file behind.
    """
    return find_entry(name).read(*fetch_files(name, data_home=data_home))

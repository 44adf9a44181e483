"""From a data file to features and labels."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy import sparse

Labels = int | str | Sequence[str] | None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features `X` (float64, dense or CSR), labels `Y` (0 or 1), and their names."""

    X: np.ndarray | sparse.csr_array
    Y: np.ndarray
    feature_names: list[str]
    label_names: list[str]


def load(path: str | os.PathLike[str], labels: Labels = None) -> Dataset:
    """Read an ARFF file whose attributes are all numbers."""
    path = Path(path)
    text = path.read_text(encoding="utf-8-sig")
    header, body = re.split(r"(?im)^@data\s*$", text, maxsplit=1)
    names = [
        re.sub(r"\\(.)", r"\1", quoted or bare)
        for quoted, bare in re.findall(r"(?im)^@attribute\s+(?:'(.*?)'|(\S+))", header)
    ]
    lines = [line.strip() for line in body.splitlines() if line.strip() and line[0] != "%"]
    is_sparse = lines[0].startswith("{")
    values = np.zeros((len(lines), len(names)))
    for row, line in zip(values, lines, strict=True):
        cells = line.strip("{}").replace("?", "nan").replace(",", " ").split()
        if is_sparse:
            row[[int(index) for index in cells[::2]]] = cells[1::2]
        else:
            row[:] = cells
    xml = path.with_name(re.sub(r"-(train|test)$", "", path.stem) + ".xml")
    if labels is None and xml.exists():
        labels = [node.attrib["name"] for node in ElementTree.parse(xml).iterfind(".//{*}label")]
    elif labels is None and (count := re.search(r"(?im)^@relation.*?-C\s+(-?\d+)", header)):
        labels = int(count[1])
    if labels is None:
        raise ValueError(f"{path} does not say which columns are labels: pass labels")
    is_label = np.zeros(len(names), dtype=bool)
    if isinstance(labels, int):
        is_label[slice(labels) if labels > 0 else slice(labels, None)] = True
    else:
        is_label[[names.index(name) for name in labels]] = True
    X = np.ascontiguousarray(values[:, ~is_label])
    return Dataset(
        sparse.csr_array(X) if is_sparse else X,
        np.ascontiguousarray(values[:, is_label], dtype=np.int8),
        [names[i] for i in np.flatnonzero(~is_label)],
        [names[i] for i in np.flatnonzero(is_label)],
    )

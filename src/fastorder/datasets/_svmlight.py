"""svmlight with lists of labels, and the two forms of extreme classification, which have a header.

A header of three numbers counts the rows, features and labels. One of two starts a plain matrix.

scikit-learn's reader takes no header and no unsorted indices, drops rows that are all zeros, and
names no line in errors.
"""

import re
from collections.abc import Sequence

import numpy as np
from pyarrow import compute, csv
from scipy import sparse

from .._utils.names import number_names, quote
from .._variants import MAX_LABELS, check_label_limit
from ._cells import Fault, Words, cast_numbers, parse_indices, require_number, split_lines, to_numpy
from ._matrix import make_csr
from ._rows import parse_cells
from ._table import Table
from ._text import LIMITS, blame, check_limit, cut_into_blocks

_COMMENTS = rb"(?:[^\S\n]*+(?:#.*)?\n)*+"
_HEADER = re.compile(
    _COMMENTS + rb"\s*([0-9]+)[ \t]+([0-9]+)(?:[ \t]+([0-9]+)|(?=\s*+(?:\Z|#|[0-9]+:)))"
    rb"[ \t]*(?:#.*)?\n"
)
_LABELS = re.compile(rb"(?:[^\s:]*+(?:\s++|\Z))*+")
_SPACES_TO_LINE_FEEDS = bytes.maketrans(b" \t", b"\n\n")


def looks_like_svmlight(content: bytes) -> bool:
    return bool(
        _HEADER.match(content) or re.match(_COMMENTS + rb"[0-9, \t]*+(?<=[0-9]):\S", content)
    )


def _make_fault(lines: np.ndarray, lengths: Sequence[int]) -> Fault:
    def fault(cell: int, cause: str) -> ValueError:
        return ValueError(f"line {lines[np.cumsum(lengths).searchsorted(cell, 'right')]}: {cause}")

    return fault


def _parse_labels(texts: list[bytes], lines: np.ndarray, width: int) -> sparse.csr_array:
    texts = [text.strip().removesuffix(b",") for text in texts]
    lengths = [text.count(b",") + 1 if text else 0 for text in texts]
    cells = split_lines(b"".join(text + b"," for text in texts if text).replace(b",", b"\n"))
    indices = parse_indices(cells, width, "label", _make_fault(lines, lengths))
    starts = np.cumsum([0, *lengths], dtype=np.int32)
    labels = sparse.csr_array((np.ones(len(indices), bool), indices, starts), (len(texts), width))
    labels.sum_duplicates()
    return labels


def _parse_features(texts: list[bytes], lines: np.ndarray, width: int) -> sparse.csr_array:
    malformed = []

    def note(row: csv.InvalidRow) -> str:
        malformed.append(row.text)
        return "skip"

    pairs = b" ".join([*texts, b""]).translate(_SPACES_TO_LINE_FEEDS)
    options = csv.ParseOptions(delimiter=":", quote_char=False, invalid_row_handler=note)
    indices, numbers = (cells.combine_chunks() for cells in parse_cells(pairs, 2, options))
    is_empty = to_numpy(compute.binary_length(numbers)) == 0
    if is_empty.any():
        malformed.append(f"{indices[int(is_empty.argmax())].as_py()}:")
    if malformed:
        token = malformed[0].encode()
        line = next(line for line, text in zip(lines, texts, strict=True) if token in text.split())
        raise ValueError(
            f"line {line}: {quote(malformed[0])} is not an index, a colon and a number"
        )
    lengths = [text.count(b":") for text in texts]
    fault = _make_fault(lines, lengths)
    columns = parse_indices(indices, width, "feature", fault)
    values = cast_numbers(numbers)
    if values is None:
        values = Words.encode(numbers).convert(require_number, fault)
    return make_csr(values, columns, np.array(lengths), lines, width)


def _choose_rows(shapes: np.ndarray, n_rows: int | None) -> np.ndarray:
    """The lines that are rows. A blank one may be a row that has no label and no feature.

    A line's shape is "x" if it holds data, "#" for a comment, " " for one space, and else "".
    """
    filled = np.flatnonzero(shapes == "x")
    lines = np.flatnonzero(shapes != "#")
    if n_rows is None:
        # scikit-learn writes such a row as one space.
        return np.flatnonzero((shapes == "x") | (shapes == " "))
    if len(filled) == n_rows:
        return filled
    if n_rows > len(lines) or (shapes[lines[n_rows:]] == "x").any():
        raise ValueError(
            f"the header announces {n_rows:,} rows, but {len(filled):,} lines hold data"
        )
    return lines[:n_rows]


def _tabulate(prefix: str, matrix: sparse.csr_array, lines: np.ndarray, has_header: bool) -> Table:
    if has_header:
        names = number_names(prefix, matrix.shape[1])
        return Table(names, len(lines), matrix, lines=lines, is_numbered=True)
    start = matrix.indices.min(initial=1)
    stop = matrix.indices.max(initial=0) + 1
    names = number_names(prefix, stop)[start:]
    return Table(names, len(lines), matrix[:, start:stop], lines=lines, implied=f"{prefix}[0-9]+")


def read_svmlight(content: bytes, of_labels: bool) -> Table:
    n_rows, n_features, n_labels = None, LIMITS["columns"], MAX_LABELS
    header = _HEADER.match(content)
    start = header.end() if header else 0
    first_line = content.count(b"\n", 0, start) + 1
    if header:
        n_rows, n_features, n_labels = (int(n.lstrip(b"0")[:18] or 0) for n in header.groups(b""))
        with blame(f"line {first_line - 1}"):
            check_limit("rows", n_rows)
            check_limit("columns", n_features)
            check_label_limit(n_labels)
    feature_blocks, label_blocks, shapes = [], [], []
    for line, block in cut_into_blocks(content, start, 2**18):
        label_texts, feature_texts = [], []
        for text in block.split(b"\n")[:-1]:
            data, comment, _ = text.partition(b"#")
            split = next(_LABELS.finditer(data)).end()
            label_texts.append(data[:split])
            feature_texts.append(data[split:])
            shapes.append("x" if data.strip() else "#" if comment else " " if data == b" " else "")
        lines = line + np.arange(len(label_texts))
        label_blocks.append(_parse_labels(label_texts, lines, n_labels))
        feature_blocks.append(_parse_features(feature_texts, lines, n_features))
    kept = _choose_rows(np.array(shapes, "U1"), n_rows)
    if not len(kept):
        raise ValueError("there are no rows of data")
    lines = kept + first_line
    features = sparse.vstack(feature_blocks, "csr")
    feature_blocks.clear()
    if len(kept) < len(shapes):
        features = features[kept]
    if header and not header[3]:
        table = _tabulate("y" if of_labels else "x", features, lines, True)
        return table.as_labels() if of_labels else table
    table = _tabulate("x", features, lines, bool(header))
    table.labels = _tabulate("y", sparse.vstack(label_blocks, "csr")[kept], lines, bool(header))
    if not header and "" in shapes[kept[0] : kept[-1]]:
        table.warnings.append(
            f"skipped empty lines, the first on line {first_line + shapes.index('', kept[0])}; a "
            "row with no label and no feature is written as one space, or as 1:0"
        )
    return table

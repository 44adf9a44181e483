"""Weka's ARFF, dense and sparse, with MEKA's -C and MULAN's XML.

SciPy's reader takes no sparse rows, and none of the established ones gives the line and the
column of a fault.
"""

import math
import re
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ._limits import check_limit
from ._table import SparseRows, Table, parse_index
from ._text import decode, read_bytes, split_lines
from ._words import Finder, list_names, parse_number, quote

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A quote opens a string only at the start of a token, so that m'usica needs no escape.
_TOKEN = re.compile(rf"""{_QUOTED}|[{{}},]|%.*|[^\s{{}},%]+""")
_NEEDS_TOKENS = re.compile(r"""['"%_]""")
_PLAIN_SPARSE = re.compile(r"\{(?:[0-9]+ [A-Za-z0-9.+-]+(?:, ?(?=[0-9])|(?=\})))*+\}")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MEKA_COUNT = re.compile(r"""[:\s'"]-C\s+([+-]?[0-9]{1,18})(?![0-9.])""", re.IGNORECASE)
_SPLIT_SUFFIX = re.compile(r"[-_.](train|test)$")


def _tokenize(line: str) -> list[str]:
    tokens = []
    for match in _TOKEN.finditer(line):
        token = match[0]
        if token[0] in "'\"" and not re.fullmatch(_QUOTED, token):
            raise ValueError(f"the quote in {quote(token)} is never closed")
        if token[0] != "%":
            tokens.append(token)
    return tokens


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _split_at_commas(tokens: list[str]) -> list[list[str]]:
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            groups.append([])
        elif token in ("{", "}"):
            raise ValueError("a brace is out of place (instance weights are not supported)")
        else:
            groups[-1].append(token)
    return groups


def _split_braces(tokens: list[str]) -> list[list[str]]:
    if tokens[-1] != "}":
        raise ValueError("the line does not end with the brace that closes it")
    return _split_at_commas(tokens[1:-1]) if len(tokens) > 2 else []


def _join(tokens: list[str]) -> str:
    """One value, which may be several unquoted words."""
    return " ".join(map(_unquote, tokens))


class _Attribute:
    """A declared column. `words` is None for numbers, and grows for a string attribute."""

    def __init__(self, tokens: list[str]) -> None:
        if len(tokens) < 2:
            raise ValueError("an attribute needs a name and a type")
        self.name = _unquote(tokens[0])
        self.words: dict[str, int] | None = None
        self._is_string = tokens[1].lower() == "string"
        if self._is_string:
            self.words = {"": 0}
        elif tokens[1] == "{":
            values = dict.fromkeys(map(_join, _split_braces(tokens[1:])))
            if not values:
                raise ValueError(f"attribute {quote(self.name)} declares no values")
            self.words = {word: code for code, word in enumerate(values)}
        elif tokens[1].lower() not in ("numeric", "real", "integer"):
            raise ValueError(
                f"attribute {quote(self.name)} has the type {quote(tokens[1])}; the types read are "
                "numeric, real, integer, string and {nominal}, and a name with spaces needs quotes"
            )
        self._finder = Finder(self.words or ())
        # For a plain cell; it raises on any other, which `parse` then takes.
        self.parse_quickly: Callable[[str], float] = float
        if self.words is not None:
            self.parse_quickly = {
                w: c for w, c in self.words.items() if w not in ("", "?")
            }.__getitem__

    def parse(self, tokens: list[str]) -> float:
        word = _join(tokens)
        value: float | None
        if tokens == ["?"]:
            return math.nan
        if not tokens:
            value, cause = None, "is empty; a missing value is written ?"
        elif self.words is None:
            value, cause = parse_number(word), "is not a number"
        elif self._is_string:
            return self.words.setdefault(word, len(self.words))
        else:
            value, cause = self._finder.find(word), "is not among the declared values"
        if value is None:
            declared = f" ({list_names(list(self.words))})" if self.words and tokens else ""
            raise _CellError(f"column {quote(self.name)}: {quote(word)} {cause}{declared}")
        return value


class _CellError(ValueError):
    """A fault whose message starts with its column."""


def _parse_dense(line: str, attributes: list[_Attribute]) -> list[float]:
    if not _NEEDS_TOKENS.search(line):
        with suppress(ValueError, KeyError):
            cells = zip(attributes, line.split(","), strict=True)
            return [attribute.parse_quickly(cell) for attribute, cell in cells]
    groups = _split_at_commas(_tokenize(line))
    if len(groups) == 1 and len(attributes) > 1:
        groups = [[token] for token in groups[0]]
    if len(groups) != len(attributes):
        raise ValueError(f"{len(groups)} values for {len(attributes)} attributes")
    return [attribute.parse(group) for attribute, group in zip(attributes, groups, strict=True)]


def _parse_sparse(line: str, attributes: list[_Attribute]) -> tuple[list[int], list[float]]:
    if _PLAIN_SPARSE.fullmatch(line):
        with suppress(ValueError, LookupError):
            cells = line[1:-1].replace(",", " ").split()
            columns = list(map(int, cells[::2]))
            pairs = zip(columns, cells[1::2], strict=True)
            return columns, [attributes[column].parse_quickly(cell) for column, cell in pairs]
    columns, values = [], []
    for group in _split_braces(_tokenize(line)):
        if len(group) < 2:
            raise ValueError(f"{quote(_join(group))} is not an index followed by a value")
        columns.append(parse_index(group[0], len(attributes), "column"))
        values.append(attributes[columns[-1]].parse(group[1:]))
    return columns, values


def _read_header(lines: Iterator[tuple[int, str]]) -> tuple[list[_Attribute], int | None]:
    attributes: list[_Attribute] = []
    label_count = None
    for number, line in lines:
        try:
            keyword = line.split(maxsplit=1)[0].lower()
            if keyword == "@relation":
                if count := _MEKA_COUNT.search(line):
                    label_count = int(count[1])
            elif keyword == "@attribute":
                attributes.append(_Attribute(_tokenize(line)[1:]))
                check_limit("columns", len(attributes))
            elif attributes and _tokenize(line.lower()) == ["@data"]:
                return attributes, label_count
            else:
                raise ValueError(f"expected @relation, @attribute, then @data; got {quote(line)}")
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    raise ValueError("there is no @data line")


def read_arff(content: bytes) -> Table:
    numbered = enumerate(map(str.strip, split_lines(decode(content))), 1)
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    attributes, label_count = _read_header(lines)
    width = len(attributes)
    numbers, dense, rows = array("i"), array("d"), SparseRows()
    is_sparse = False
    for number, line in lines:
        try:
            if line[0] == "{" and not is_sparse:
                is_sparse = True
                for start in range(0, len(dense), width):
                    rows.append(range(width), dense[start : start + width])
            if line[0] == "{":
                rows.append(*_parse_sparse(line, attributes))
            elif is_sparse:
                rows.append(range(width), _parse_dense(line, attributes))
            else:
                dense.extend(_parse_dense(line, attributes))
                check_limit("cells", len(dense))
        except ValueError as error:
            joint = "," if isinstance(error, _CellError) else ":"
            raise ValueError(f"line {number}{joint} {error}") from None
        numbers.append(number)
    return Table(
        [attribute.name for attribute in attributes],
        rows.build(width) if is_sparse else np.asarray(dense).reshape(-1, width),
        numbers,
        {column: list(each.words) for column, each in enumerate(attributes) if each.words},
        label_count,
    )


def find_xml(path: Path) -> Path | None:
    """MULAN's list of labels: a.xml for a.arff, and also for a-train.arff and a-test.arff."""
    stem = Path(path.name.lower().removesuffix(".gz")).stem
    # Sorted so that, of names that differ in case, the one spelled like the data file wins.
    siblings = sorted(
        path.parent.glob("*.[xX][mM][lL]"), key=lambda f: path.name.startswith(f.stem)
    )
    files = {file.stem.lower(): file for file in siblings}
    return files.get(stem) or files.get(_SPLIT_SUFFIX.sub("", stem))


def read_xml(path: Path) -> list[str]:
    try:
        root = ElementTree.fromstring(decode(read_bytes(path)).lstrip())
    except (ElementTree.ParseError, ValueError) as error:
        raise ValueError(f"cannot read the labels in {path.name}: {error}") from error
    names = [label.get("name", "") for label in root.iterfind(".//{*}label")]
    if not names or not all(names):
        raise ValueError(f'{path.name} does not list labels as <label name="...">')
    return names

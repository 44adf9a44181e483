"""Weka's ARFF, dense and sparse, with MEKA's -C."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any

from .._utils.names import list_names, quote
from ._rows import TextTable, check_distinct, parse_block, stack_rows
from ._table import Columns
from ._text import Lines
from ._words import QUOTED, Finder, Parser, Words, parse_index, parse_number

# A quote opens a string only at the start of a token, so that m'usica needs no escape.
_TOKEN = re.compile(rf"""{QUOTED}|[{{}},]|%.*|[^\s{{}},%]+""")
_PLAIN_SPARSE = re.compile(r"\{(?:[0-9]{1,9} [\w.+?-]+(?:, ?(?=[0-9])|(?=\})))*+\}")
# MEKA's options follow a colon. Weka appends each filter's name and options, which may have a -C.
_MEKA_COUNT = re.compile(
    r"""(?i)(?:^(?:(?!weka\.)[^:%])*+:(?:(?!weka\.).)*?|:\s*)(?<=[:\s'"])"""
    r"-C\s+([+-]?[0-9]{1,18})(?![0-9.])"
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC, _TEXT = ("numeric", "real", "integer"), ("string", "date")
_SAMPLE_ROWS = 200


def _tokenize(line: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if unclosed := [t for t in tokens if t[0] in "'\"" and not re.fullmatch(QUOTED, t)]:
        raise ValueError(f"the quote in {quote(unclosed[0])} is never closed")
    return tokens


def _unquote(*tokens: str) -> str:
    """One value, which may be several unquoted words."""

    def unescape(match: re.Match[str]) -> str:
        return chr(int(match[1], 8)) if match[1] else _ESCAPES.get(match[2], match[2])

    escape = r"\\(?:([0-3]?[0-7]{1,2})|(.))"
    return " ".join(re.sub(escape, unescape, t[1:-1]) if t[0] in "'\"" else t for t in tokens)


def _split_at_commas(tokens: list[str]) -> list[list[str]]:
    """The tokens between the commas, within braces if there are any. MOA adds a last comma."""
    if tokens[0] == "{":
        if tokens[-1] != "}":
            raise ValueError("the line does not end with the brace that closes it")
        tokens = tokens[1:-1]
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token in ("{", "}"):
            raise ValueError("a brace is out of place (instance weights are not supported)")
        if token == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    return groups if groups[-1] else groups[:-1]


def _parse_type(name: str, tokens: list[str]) -> str | tuple[str, ...]:
    """The name of a type, or the values of a nominal one."""
    if tokens[0].lower() in _NUMERIC + _TEXT:
        return tokens[0].lower()
    if tokens[0] != "{" or not any(groups := _split_at_commas(tokens)):
        raise ValueError(
            f"attribute {quote(name)} has the type {quote(' '.join(tokens))}; the types read are "
            "numeric, real, integer, string and {a, b}, and a name with spaces needs quotes"
        )
    words: list[str] = []
    for group in groups:
        # Weka reads a space as a comma, but in {dark red, pale} it is meant as a space.
        is_list = len(groups) == 1 or all(t[0] in "'\"" or t.isdigit() for t in group)
        words += map(_unquote, group) if is_list else [_unquote(*group)]
    return tuple(dict.fromkeys(words))


def _split_row(line: str, width: int) -> tuple[Any, list[str]]:
    """The columns that a dense or sparse row mentions, and their cells with the quotes on."""
    if _PLAIN_SPARSE.fullmatch(line):
        tokens = line[1:-1].replace(",", " ").split()
        if max(columns := list(map(int, tokens[::2])), default=0) < width:
            return check_distinct(columns), tokens[1::2]
    groups = _split_at_commas(_tokenize(line))
    tokens = [token for group in groups for token in group]
    if line[0] != "{":
        if width not in (len(groups), len(tokens)):
            count = len(groups if len(groups) > 1 else tokens)
            raise ValueError(f"{count} values for {width} attributes")
        return range(width), list(map(" ".join, groups)) if len(groups) == width else tokens
    if len(tokens) % 2 == 0 and all(map(str.isdigit, tokens[::2])):
        groups = [tokens[start : start + 2] for start in range(0, len(tokens), 2)]
    if short := [group for group in groups if len(group) < 2]:
        raise ValueError(f"{quote(_unquote(*short[0]))} is not an index followed by a value")
    columns = [parse_index(group[0], width, "column") for group in groups]
    return check_distinct(columns), [" ".join(group[1:]) for group in groups]


def _parse_cell(parser: Parser, cell: str) -> float:
    if not cell:
        raise ValueError("'' is empty; a missing value is written ?")
    word = _unquote(*_tokenize(cell)) if " " in cell or cell[0] in "'\"" else cell
    return math.nan if cell == "?" else parser(word)


def _parse_numeric(word: str) -> float:
    if (value := parse_number(word)) is None:
        raise ValueError(f"{quote(word)} is not a number")
    return value


def _ignore(cell: str) -> float:
    return 0


def _parse_date(word: str) -> float:
    raise ValueError(f"{quote(word)} is a date; write it as a number, or drop it (--drop)")


def _declare(words: tuple[str, ...]) -> tuple[Parser, bool]:
    """The parser of a nominal type, and whether it gives codes: {1,0} and {no,yes} give values."""
    numbers = [n for n in map(parse_number, words) if n is not None and math.isfinite(n)]
    finder, is_coded = Finder(words), len(set(numbers)) < len(words)

    def parse(word: str) -> float:
        if (code := finder.find(word)) is None:
            raise ValueError(
                f"{quote(word)} is not among the declared values ({list_names(words)})"
            )
        return code if is_coded else numbers[code]

    return parse, is_coded


def _strip(source: Iterable[str]) -> Iterator[str]:
    return (line for line in map(str.strip, source) if line and line[0] != "%")


class ArffTable(TextTable):
    def __init__(self, source: Lines) -> None:
        names, self.types = [], []
        for line in _strip(source):
            with source.blame():
                if (keyword := line.split(maxsplit=1)[0].lower()) == "@relation":
                    self.label_count = int(m[1]) if (m := _MEKA_COUNT.search(line)) else None
                elif keyword == "@attribute" and len(tokens := _tokenize(line)) > 2:
                    names.append(_unquote(tokens[1]))
                    self.types.append(_parse_type(names[-1], tokens[2:]))
                elif names and _tokenize(line.lower()) == ["@data"]:
                    break
                else:
                    raise ValueError(
                        f"expected @relation, @attribute, then @data; got {quote(line)}"
                    )
        else:
            raise ValueError("there is no @data line")
        super().__init__(names, source)
        self.numeric: set[int] = {c for c, kind in enumerate(self.types) if kind in _NUMERIC}

    def _split_rows(self) -> Iterator[tuple[int, Any, list[str]]]:
        with self.source.blame():
            for line in _strip(self.source):
                yield self.source.number, *_split_row(line, len(self.names))

    def _get_omitted(self, column: int) -> str:
        """The cell that a sparse row means by omitting it: 0, empty or the first nominal value."""
        kind = self.types[column]
        return repr(kind[0]) if isinstance(kind, tuple) else "0" if kind in _NUMERIC else "''"

    def split_rows(self) -> Iterator[tuple[int, list[str]]]:
        omitted = {column: self._get_omitted(column) for column in range(len(self.names))}
        for line, columns, cells in self._split_rows():
            yield line, list((omitted | dict(zip(columns, cells, strict=True))).values())

    def split_block(self, block: str, types: dict[int, Any]) -> list[Any]:
        has_last_comma = block.endswith(",\n")
        if "%" in block or "{" in block or block[0] == "\n" or re.search("\n\n", block):
            raise ValueError("there may be a comment, a sparse row or an empty line")
        if has_last_comma and re.search("\n(?<!,\n)", block):
            raise ValueError("there may be a surplus value")
        return parse_block(block, types, len(self.names) + has_last_comma, ",", nulls=["?"])

    def read(self, groups: list[Columns], parsers: dict[int, Parser], infer: bool) -> list[Any]:
        self.numeric -= parsers.keys()
        declare, strings = cache(_declare), {}
        for column in sorted(set(groups[0].tolist()) - parsers.keys()):
            name, kind, parsers[column] = self.names[column], self.types[column], _parse_numeric
            if kind == "date":
                parsers[column] = _parse_date
            elif infer and kind == "string":
                strings[name] = Words({"": 0})
                self.categories[name], parsers[column] = [], strings[name].encode
            elif infer and isinstance(kind, tuple):
                parsers[column], is_coded = declare(kind)
                self.categories |= {name: list(kind)} if is_coded else {}
        wrap = cache(lambda parser: lru_cache(2**10)(partial(_parse_cell, parser)))
        parsers = {column: wrap(parser) for column, parser in parsers.items()}
        if any(line[0] == "{" for line in islice(_strip(self.source.preview()), _SAMPLE_ROWS)):
            self.values = stack_rows(self._read_sparse(parsers), len(self.names))
            matrices = super().read(groups, parsers, infer)
        else:
            matrices = self.read_dense(groups, parsers)
        self.categories |= {name: list(codes) for name, codes in strings.items()}
        return matrices

    def _read_sparse(self, parsers: dict[int, Parser]) -> Iterator[tuple[Any, list[float]]]:
        # An omitted cell is stored too, unless it stands for 0.
        omitted = {column: self._get_omitted(column) for column in parsers}
        for column, parser in parsers.items():
            with suppress(ValueError):
                if parser(omitted[column]) == 0:
                    del omitted[column]
        each = [parsers.get(c, _ignore) for c in range(len(self.names))]
        for line, columns, cells in self._split_rows():
            if omitted:
                row = omitted | dict(zip(columns, cells, strict=True))
                columns, cells = list(row), list(row.values())
            yield columns, self.add_row(line, columns, each, cells)

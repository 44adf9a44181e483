"""From one column that lists each row's labels, as text or as lists, to a table of labels."""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import sparse

from .._utils.names import number_names, quote
from ._labels import UNKNOWN_HINT, binarize, find_label, is_missing, parse_label
from ._table import Lists, Table
from ._text import check_limit
from ._words import LETTERS, QUOTED, Words, find_first, fold, parse_number, unescape_formula

# As Python, NumPy, PyTorch and R print a collection, and as Label Studio exports one.
_CALL = re.compile(
    r"(?s)[\w.]+\(([\[{].*[\]}])(?:,\s*\w+=.*)?\)|(?:(?:frozen)?set|c)\((.*)\)"
    rf"|\{{\s*(?:{QUOTED})\s*:\s*(\[.*\])\s*\}}"
)
_SCALAR = re.compile(rf"np\.(?:(True|False)_|\w+\(({QUOTED}|[^()]*)\))")
_OPENING = re.compile(r"""^[\[({]\s*['"\[({]|\['""")
_ITEM = re.compile(rf"[ub]?({QUOTED})(?![^,\s])|([^,\s][^,]*)")
# Chinese and Japanese keyboards give the full-width forms.
_SEPARATOR = re.compile(r"\s*[,;|\uff0c\uff1b\uff5c]\s*|\n")
_NO_TAG = ("nan", "NaN", "None", "null", "NULL", "NA", "<NA>")
_ADVICE = "give tag_separator={0} (--tag-separator {0}), and if not, any other separator"


class _Absent(str):
    """What pads a printed collection, such as nan without quotes. It is no tag."""


def _unquote(text: str) -> str:
    for parse in (json.loads, ast.literal_eval) if "\\" in text else ():
        with suppress(ValueError, SyntaxError):
            return parse(text)
    return text[1:-1]


def _strip(tags: Iterable[str]) -> list[str]:
    return list(filter(None, map(str.strip, tags)))


def _split_collection(separator: str | None, cell: str) -> list[str] | None:
    """The items of a printed list, tuple, set or array, or None if the cell is plain text."""
    if "[" not in cell and "(" not in cell and "{" not in cell:
        return None
    text = _SCALAR.sub(r"\1\2", cell)
    if call := _CALL.fullmatch("c()" if text == "character(0)" else text):
        text = call[1] or call[3] or f"[{call[2]}]"
    ends, items = text[:1] + text[-1:], _ITEM.findall(text[1:-1])
    bare = " ".join(word for _, word in items)
    # (none) and [old] news [draft] are no collections.
    is_nested = re.search(rf"[{re.escape(ends)}\0]|^[\[({{'\"]", bare)
    is_flat = ends in ("[]", "{}", "()") and not is_nested
    if (_OPENING.search(text) and not is_flat) or (is_flat and "..." in bare.split()):
        raise ValueError(f"{quote(cell)} is not a flat and whole list of tags")
    if not is_flat or (ends == "()" and "," not in text and bare):
        return None
    # NumPy prints numbers with only spaces between them.
    between = None if None not in map(parse_number, bare.split()) else separator or "\n"
    return [
        _Absent(tag) if not quoted and tag in _NO_TAG else tag
        for quoted, word in items
        for tag in _strip([_unquote(quoted)] if quoted else word.split(between))
    ]


def _doubt_separator(cells: list[str], tags: list[list[str]]) -> str | None:
    """Why the default separators may not be those of these plain cells, which gave these tags."""
    kinds = {m[0].strip() or "\n": cell for cell in cells for m in _SEPARATOR.finditer(cell)}
    if len(kinds) > 1:
        return (
            f"split the tags at each of {', '.join(map(repr, kinds))}; if one of these belongs to "
            "a tag, name the other as tag_separator (--tag-separator)"
        )
    whole = dict.fromkeys(tag for listed in tags for tag in listed)
    marks = {c for c in set("".join(whole)) if unicodedata.category(c)[0] in "PS"}
    # Where tags are known to be split, these marks join words, as in sql-server.
    for mark in sorted(marks - set("-_.'" if kinds else "")):
        parts = {tag: _strip(tag.split(mark)) for tag in whole if mark in tag}
        uses = Counter(part for split in parts.values() for part in set(split))
        for tag, split in parts.items():
            recur = [part in whole or (uses[part] > 1 and not kinds) for part in split]
            if len(split) > 1 and (all if kinds else any)(recur):
                advice = _ADVICE.format(f'"{mark}"')
                return f"read {quote(tag)} as one tag; if {mark!r} separates tags, {advice}"
    if not kinds and (spaced := next((tag for tag in whole if tag.split()[1:]), None)):
        advice = _ADVICE.format('" "')
        return f"read {quote(spaced)} as one tag; if spaces separate tags, {advice}"
    return None


def _look_like_values(words: Iterable[str], lengths: set[int], repeats: set[str]) -> bool:
    """Whether lists hold a value for each label. `repeats` has the words that a list has twice."""
    # Probabilities are no tags either: as values they get an error.
    numbers = [np.nan if is_missing(w) else LETTERS.get(fold(w), parse_number(w)) for w in words]
    if numbers and all(n is not None and not abs(n) > 1 for n in numbers):
        # [0, 1] beside [1] lists the labels 0 and 1.
        return bool(repeats) or len(lengths) == 1 or 1 not in lengths
    return None not in numbers and len(lengths) == 1 and not all(map(is_missing, repeats))


class TagColumn:
    """A column of `table`. `known` has the names of the labels in the training data, if any."""

    def __init__(self, table: Table, column: int, known: Sequence[str], unknown: bool) -> None:
        self.table, self.column, self.known, self.unknown = table, column, known, unknown
        self.name = table.names[column]
        # A few rows of tags can look like values by chance, which the training data rules out.
        self.may_hold_values = not known or fold(known[0]) in (fold(self.name), "y0")

    def read_text(self, cells: list[str], separator: str | None) -> Table:
        distinct = Words()
        rows = np.array(list(map(distinct.encode, cells)))
        first = dict(zip(distinct, find_first(rows, len(distinct)), strict=True))
        split = partial(_split_collection, separator)
        found = {
            cell: self.table.parse(self.table.lines[row], self.column, split, cell)
            for cell, row in first.items()
            if not (cell and is_missing(cell) and fold(cell) != "none")
        }
        tags = {cell: listed for cell, listed in found.items() if listed is not None}
        whole = {*self.known, *(tag for listed in tags.values() for tag in listed)}
        pattern = re.compile(
            re.escape(separator).replace(r"\ ", r"\s") if separator else _SEPARATOR
        )
        plain = [cell for cell in found if cell not in tags]
        for cell, text in zip(plain, map(unescape_formula, plain), strict=True):
            is_whole = text in whole and not separator
            tags[cell] = [text] if is_whole else _strip(pattern.split(text))
        if vectors := self.may_hold_values and _find_vectors(tags):
            return self._read_values(_join([vectors.get(cell) for cell in distinct], rows))
        if not (separator or self.known):
            plain = [cell for cell in plain if cell not in whole and None is parse_number(cell)]
            if doubt := _doubt_separator(plain, [tags[cell] for cell in plain]):
                self.table.warnings.append(f"column {quote(self.name)}: {doubt}")
        tags = {c: [t for t in listed if not isinstance(t, _Absent)] for c, listed in tags.items()}
        return self._read_tags(_join([tags.get(cell) for cell in distinct], rows))

    def read_lists(self, lists: Lists) -> Table:
        words = ["nan" if word is None else word for word in lists.words]
        counts = _count_words(lists, np.arange(len(words)), len(words))
        used, repeats = (
            {words[code] for code in np.flatnonzero(np.bincount(codes))}
            for codes in (counts.indices, counts.indices[counts.data > 1])
        )
        lengths = set(np.unique(lists.lengths[lists.lengths >= 0]).astype(int).tolist())
        if self.may_hold_values and _look_like_values(used, lengths, repeats):
            return self._read_values(lists._replace(words=words))
        return self._read_tags(lists)

    def _find_unknown(self, lists: Lists) -> np.ndarray:
        if len(rows := np.flatnonzero(np.isnan(lists.lengths))) and not self.unknown:
            cause = "the tags are missing; a row with no label has empty text or an empty list"
            raise self.table.fault(rows[0], self.column, f"{cause}; {UNKNOWN_HINT}")
        return rows

    def _read_values(self, lists: Lists) -> Table:
        self._find_unknown(lists)
        words, codes, lengths = lists
        width = int(np.bincount(lengths[lengths > 0].astype(int)).argmax())
        for row in np.flatnonzero((lengths != width) & (lengths >= self.unknown))[:1]:
            cause = f"there are {lengths[row]:.0f} label values, but other rows have {width}"
            hint = "" if lengths[row] else f"; {UNKNOWN_HINT}"
            raise self.table.fault(row, self.column, cause + hint)
        check_limit("cells", len(lengths) * width)
        rows, first = np.flatnonzero(lengths == width), find_first(codes, len(words))
        meanings, parser = np.zeros(len(words)), partial(parse_label, self.unknown)
        for code in np.argsort(first)[: np.count_nonzero(first < len(codes))]:
            line = self.table.lines[rows[first[code] // width]]
            meanings[code] = self.table.parse(line, self.column, parser, words[code])
        values = np.full((len(lengths), width), np.nan)
        values[rows] = meanings[codes].reshape(-1, width)
        Y = binarize(self.table, np.full(width, self.column), values, self.unknown)
        labels = Table([self.name] if width == 1 else number_names("y", width), Y)
        labels.is_numbered = width > 1
        return labels

    def _read_tags(self, lists: Lists) -> Table:
        tags = [(word or "").strip() for word in lists.words]
        # pandas writes 3 as 3.0, and no tag as nan, where a column of numbers has gaps.
        if all(re.fullmatch(r"-?[0-9]+(\.0)?|nan|", tag) for tag in tags):
            known = set(self.known)
            tags = [t if t in known else t.removesuffix(".0").removesuffix("nan") for t in tags]
        uses: Counter[str] = Counter()
        counts = np.bincount(lists.codes, minlength=len(tags)).tolist()
        for tag, count in sorted(zip(tags, counts, strict=True), key=lambda pair: fold(pair[0])):
            uses.update({tag: count} if tag and count else {})
        spelling = self.table.unify_spellings(self.column, uses)
        unknown_rows = self._find_unknown(lists)
        if not (names := sorted(set(spelling.values()), key=fold)) and not self.known:
            raise ValueError(f"column {quote(self.name)} holds no tags")
        positions = {tag: position for position, tag in enumerate(names)}
        places = np.array([positions.get(spelling.get(tag, ""), len(names)) for tag in tags], int)
        labels = Table(names, _count_words(lists, places, len(names) + 1)[:, :-1] > 0)
        labels.implied, labels.unknown_rows = "(?s).*", unknown_rows
        return labels


def _count_words(lists: Lists, places: np.ndarray, width: int) -> sparse.csr_array:
    """How often each row has a word in each of `width` places."""
    starts = np.r_[0, np.nan_to_num(lists.lengths).astype(int).cumsum()]
    parts = np.ones(len(lists.codes), np.int32), places[lists.codes], starts
    counts = sparse.csr_array(parts, (len(lists.lengths), width))
    counts.sum_duplicates()
    return counts


def _join(listed: list[list[str] | None], rows: np.ndarray) -> Lists:
    """The lists at the positions `rows`."""
    words = Words()
    codes = np.array([words.encode(word) for each in listed for word in each or ()], int)
    lengths = np.array([np.nan if each is None else len(each) for each in listed], float)
    sizes = np.nan_to_num(lengths).astype(int)
    shifts = np.repeat(sizes.cumsum()[rows] - sizes[rows].cumsum(), sizes[rows])
    return Lists(list(words), codes[np.arange(len(shifts)) + shifts], lengths[rows])


def _find_vectors(tags: dict[str, list[str]]) -> dict[str, list[str]] | None:
    """Each cell as one value for each label, if that is what the cells hold rather than tags."""
    said = list(filter(None, tags))
    if len(set(map(len, said))) == 1 and re.fullmatch("[01]+", "".join(said)) and min(said) < "1":
        return {cell: list(cell) for cell in tags}
    if said and None not in map(find_label, said):
        return {cell: cell.split() for cell in tags}
    vectors = {cell: " ".join(listed).split() for cell, listed in tags.items()}
    words = {word for vector in vectors.values() for word in vector}
    counts = (Counter(v) for v in vectors.values() if len(set(v)) < len(v))
    repeats = {word for each in counts for word in each if each[word] > 1}
    return vectors if _look_like_values(words, set(map(len, vectors.values())), repeats) else None

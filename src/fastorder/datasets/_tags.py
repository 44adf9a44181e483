"""From one column that lists each row's labels, as text or as lists, to a table of labels."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pyarrow import compute
from scipy import sparse

from .._utils.names import number_names, quote
from ._cells import Words, to_numpy
from ._labels import UNKNOWN_HINT, binarize, parse_label
from ._table import Table
from ._tag_text import describe_other_separator, split_collection, split_plain
from ._text import check_limit
from ._words import LETTERS, fold, is_missing, parse_number, unescape_formula

_LABEL_VALUE = r"(?i)[+-]?[01](\.0*)?|true|false|yes|no|[tfyn]"


@dataclass
class _Lists:
    """The items of all rows, and how many each row has: NaN where the list itself is missing."""

    items: Words
    lengths: NDArray[np.float64]

    @classmethod
    def repeat(cls, lists: list[Sequence[str | None] | None], rows: np.ndarray) -> "_Lists":
        """The lists at the positions `rows`."""
        words: dict[str | None, int] = {}
        codes = [words.setdefault(word, len(words)) for each in lists for word in each or ()]
        lengths = np.array([np.nan if each is None else len(each) for each in lists], float)
        sizes = np.nan_to_num(lengths).astype(int)
        shifts = np.repeat(sizes.cumsum()[rows] - sizes[rows].cumsum(), sizes[rows])
        items = np.array(codes, np.intp)[np.arange(len(shifts)) + shifts]
        return cls(Words(list(words), items), lengths[rows])

    def count(self, places: np.ndarray, width: int) -> sparse.csr_array:
        """How often each row has a word in each of `width` places."""
        starts = np.append(0, np.nan_to_num(self.lengths).astype(int).cumsum())
        ones = np.ones(len(self.items.codes), np.int32)
        shape = len(self.lengths), width
        counts = sparse.csr_array((ones, places[self.items.codes], starts), shape)
        counts.sum_duplicates()
        return counts

    def hold_values(self) -> bool:
        """Whether the lists hold a value for each label, rather than tags."""
        numbers = {}
        for code in self.items.find_first():
            word = self.items.words[code] or ""
            number = np.nan if is_missing(word) else LETTERS.get(fold(word), parse_number(word))
            if number is None:
                return False
            numbers[code] = number
        counts = self.count(np.arange(len(self.items.words)), len(self.items.words))
        repeated = [numbers[code] for code in np.unique(counts.indices[counts.data > 1])]
        lengths = set(np.unique(self.lengths[self.lengths >= 0]).tolist())
        # Probabilities are no tags either: as values they get an error.
        if numbers and not any(abs(number) > 1 for number in numbers.values()):
            # [0, 1] beside [1] lists the labels 0 and 1.
            return bool(repeated) or len(lengths) == 1 or 1 not in lengths
        # [0, 0, 2] was meant as values, and gets an error too.
        return len(lengths) == 1 and (0 in repeated or 1 in repeated)


class TagColumn:
    """A column of `table`. `known` has the names of the labels in the training data, if any."""

    def __init__(self, table: Table, column: int, known: Sequence[str], unknown: bool) -> None:
        self.table = table
        self.column = column
        self.known = known
        self.unknown = unknown
        self.name = table.names[column]
        self.fault = table.fault_in(column)
        # A few rows of tags can look like values by chance, which the training data rules out.
        self.may_hold_values = not known or fold(known[0]) in (fold(self.name), "y0")

    def read(self, separator: str | None) -> tuple[Table, np.ndarray]:
        """The labels, and the rows in which all of them are unknown."""
        cells = self.table.read_cells(self.column)
        remark = None
        if self.column in self.table.lists:
            items = self.table.encode(self.column, compute.list_flatten(cells))
            lists = _Lists(items, to_numpy(compute.list_value_length(cells)).astype(float))
        else:
            lists, remark = self._split(self.table.encode(self.column, cells), separator)
        unknown_rows = np.flatnonzero(np.isnan(lists.lengths))
        if len(unknown_rows) and not self.unknown:
            cause = "the tags are missing; a row with no label has empty text or an empty list"
            raise self.fault(unknown_rows[0], f"{cause}; {UNKNOWN_HINT}")
        if self.may_hold_values and lists.hold_values():
            return self._read_values(lists), unknown_rows
        if remark:
            self.table.warnings.append(f"column {quote(self.name)}: {remark}")
        return self._read_tags(lists), unknown_rows

    def _split(self, cells: Words, separator: str | None) -> tuple[_Lists, str | None]:
        """The lists in cells of text, and a warning if the separator may be another."""
        tags: dict[str | None, Sequence[str | None]] = {}
        plain = []
        for code, row in cells.find_first().items():
            cell = cells.words[code]
            if cell is None or (cell and is_missing(cell) and cell != "None"):
                continue
            try:
                listed = split_collection(cell, separator)
            except ValueError as error:
                raise self.fault(row, str(error)) from None
            if listed is None:
                plain.append(cell)
            else:
                tags[cell] = listed
        if self.may_hold_values and not tags:
            filled = list(filter(None, plain))
            if not separator:
                self._refuse_digits(filled, cells)
            if filled and all(re.fullmatch(_LABEL_VALUE, cell) for cell in filled):
                # The column is one label, in which an empty cell is a missing value.
                return _Lists(cells, np.ones(len(cells.codes))), None
        # Label Studio writes a single tag as plain text, even if it has a comma.
        whole = {*self.known, *(tag for listed in tags.values() for tag in listed)}
        split = {}
        for cell in plain:
            if unescape_formula(cell) in whole and not separator:
                tags[cell] = [unescape_formula(cell)]
            else:
                tags[cell] = listed = split_plain(cell, separator)
                if parse_number(cell) is None:
                    split[cell] = listed
        remark = None if separator or self.known else describe_other_separator(split)
        return _Lists.repeat([tags.get(cell) for cell in cells.words], cells.codes), remark

    def _refuse_digits(self, filled: list[str], cells: Words) -> None:
        """10, 11 and 01 may be tags or two labels each, and 1,0 may be one label or two."""
        is_even = len(set(map(len, filled))) == 1
        if is_even and all(re.fullmatch("[01]{2,}|[01],0", cell) for cell in filled):
            raise self.fault(
                cells.to_list().index(filled[0]),
                f"{quote(filled[0])} can be read in two ways; write the values of labels as 1 or "
                'as [1, 0], or, if these are tags, give tag_separator="|" (--tag-separator "|")',
            )

    def _read_values(self, lists: _Lists) -> Table:
        lengths = lists.lengths
        width = int(np.bincount(lengths[lengths > 0].astype(int)).argmax())
        # An empty list may stand for unknown labels.
        is_odd = (lengths != width) & (lengths >= (1 if self.unknown else 0))
        if is_odd.any():
            row = int(is_odd.argmax())
            cause = f"there are {lengths[row]:.0f} label values, but other rows have {width}"
            raise self.fault(row, cause if lengths[row] else f"{cause}; {UNKNOWN_HINT}")
        check_limit("cells", len(lengths) * width)
        rows = np.flatnonzero(lengths == width)
        items = lists.items.convert(
            parse_label, lambda item, cause: self.fault(rows[item // width], cause)
        )
        values = np.full((len(lengths), width), np.nan)
        values[rows] = items.reshape(-1, width)
        Y = binarize(self.table, [self.name] * width, values, self.unknown)
        names = [self.name] if width == 1 else number_names("y", width)
        return Table(names, len(lengths), Y, is_numbered=width > 1)

    def _read_tags(self, lists: _Lists) -> Table:
        tags = [word or "" for word in lists.items.words]
        # pandas writes 3 as 3.0, and no tag as nan, where a column of numbers has gaps.
        if all(re.fullmatch(r"-?[0-9]+(\.0)?|nan|", tag) for tag in tags):
            known = set(self.known)
            tags = [tag if tag in known else re.sub(r"\.0$|nan", "", tag) for tag in tags]
        uses: Counter[str] = Counter()
        counts = np.bincount(lists.items.codes, minlength=len(tags)).tolist()
        for tag, count in sorted(zip(tags, counts, strict=True), key=lambda pair: fold(pair[0])):
            if tag and count:
                uses[tag] += count
        spelling = self.table.unify_spellings(self.column, uses)
        names = sorted(set(spelling.values()), key=fold)
        if not names and not self.known:
            raise ValueError(f"column {quote(self.name)} holds no tags")
        positions = {tag: position for position, tag in enumerate(names)}
        # What is no tag is counted in one more column.
        places = np.array([positions.get(spelling.get(tag, ""), len(names)) for tag in tags], int)
        Y = lists.count(places, len(names) + 1)[:, :-1] > 0
        return Table(names, len(lists.lengths), Y, implied="(?s).*")

"""From the columns of features to the matrix X."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from .._utils.names import quote
from ._cells import Words
from ._matrix import read_matrix
from ._numbers import NumberReader
from ._table import Columns, Matrix, Table
from ._text import check_limit
from ._words import MISSING, Finder, fold, is_number, parse_decimal

# Fractions with a unit, grouped digits, currency and percent signs, and most dates and times.
_FORMATTED = re.compile(
    r"[+-]?[0-9]+[.,][0-9]+[^0-9]+|(?![0-9]+ ?(- ?[0-9]+|\+)$)"
    r"[-+(\s$€£¥]*+[0-9][0-9\s.,:/'\u2019_TZ+-]*+[\s%$€£¥)]*"
)
_WITH_UNIT = re.compile(r"[+-]?[0-9]+ *([^0-9]+)")
# Two numbers in brackets may be an interval, as R's cut writes it.
_VECTOR = re.compile(r"\[\s*+(?:[-+.0-9e]++(?:[,\s]++|(?=\]))){3,}+\]")
_WAYS_OUT = "if the column is nominal, start each value with a letter; or drop it (--drop)"
_MAX_NOMINAL_VALUES = 1000
# With fewer rows, a true nominal feature may well differ in all of them.
_MIN_ROWS_FOR_IDENTIFIER = 20
# A phrase has this many words, or this many bytes in a script without spaces.
_WORDS_IN_PHRASE, _BYTES_IN_PHRASE = 3, 24


def _advise_text(name: str) -> str:
    return f'to learn from its words, give text="{name}" (--text "{name}"); or drop it (--drop)'


def _is_formatted(word: str) -> bool:
    return bool(_FORMATTED.fullmatch(word) or _VECTOR.fullmatch(word))


def _refuse_formatted(word: str, has_unit: bool = False) -> None:
    """Refuse text that was meant as a number: as a nominal value it would lose its order."""
    if has_unit or _FORMATTED.fullmatch(word):
        raise ValueError(
            f"{quote(word)} is not a plain number; write numbers without grouped digits, units or "
            f"currency and percent signs, and dates as numbers; {_WAYS_OUT}"
        )
    if _VECTOR.fullmatch(word):
        raise ValueError(
            f"{quote(word)} is a vector as text; give each number a column, or save the table as "
            "Parquet or JSON Lines, which keep vectors; or drop it (--drop)"
        )


def _parse_feature(reason: str, word: str) -> float:
    value = parse_decimal(word)
    if value is None:
        _refuse_formatted(word)
        advice = f"leave a missing value empty; {_WAYS_OUT}"
        raise ValueError(f"{quote(word)} is not a number, but {reason}; {advice}")
    return value


def _refuse_free_text(name: str, values: Sequence[str], n_filled: int) -> None:
    """Refuse a column whose distinct `values` are too many for a nominal feature."""
    n_phrases = sum(
        len(value.split()) >= _WORDS_IN_PHRASE or len(value.encode()) >= _BYTES_IN_PHRASE
        for value in values
    )
    if 2 * len(values) > n_filled and 2 * n_phrases > len(values):
        cause = f"holds free text, such as {quote(values[0])}"
    elif len(values) >= n_filled >= _MIN_ROWS_FOR_IDENTIFIER:
        cause = "differs in every row, as an identifier or free text does"
    elif len(values) > _MAX_NOMINAL_VALUES:
        cause = f"is past the limit of {_MAX_NOMINAL_VALUES:,} values of a nominal feature"
    else:
        return
    raise ValueError(f"column {quote(name)} {cause}; {_advise_text(name)}")


def _count_words(words: Words) -> Counter[str]:
    """How often each filled cell occurs, in the order of the rows."""
    counts: Counter[str] = Counter()
    uses = np.bincount(words.codes).tolist()
    for code in words.find_first():
        if words.words[code] not in (None, "", "?"):
            counts[str(words.words[code])] += uses[code]
    return counts


class _FeatureReader:
    """Converts columns. With `is_new`, it finds their `categories`, and otherwise obeys them."""

    def __init__(self, table: Table, categories: dict[int, list[str]], is_new: bool) -> None:
        self.table = table
        self.categories = categories
        self.is_new = is_new
        self.numbers = NumberReader(table)

    def convert(self, column: int, cells: pa.Array) -> np.ndarray:
        if column in self.categories:
            return self._read_known_nominal(column, self.table.encode(column, cells))
        values = self.numbers.cast(column, cells)
        if values is not None:
            return values
        reason = "it must be one"
        if self.is_new:
            words = self.table.encode(column, cells)
            counts = _count_words(words)
            others = [word for word in counts if parse_decimal(word) is None]
            numbers = list(filter(is_number, counts))
            if len(others) > len(numbers) and not _is_formatted(others[0]):
                _refuse_free_text(self.table.names[column], list(counts), counts.total())
            if others and not numbers:
                return self._read_new_nominal(column, words, counts, others)
            if others:
                row = words.to_list().index(numbers[0])
                reason = f"{self.table.locate(row)} has {quote(numbers[0])}"
        return self.numbers.parse(column, cells, partial(_parse_feature, reason))

    def _read_new_nominal(
        self, column: int, words: Words, counts: Counter[str], others: list[str]
    ) -> np.ndarray:
        # 3 kg and 12 kg are amounts, but 1st and 2nd are not.
        units = {match[1] if match else None for match in map(_WITH_UNIT.fullmatch, others)}
        has_unit = len(others) > 1 and len(units) == 1 and None not in units
        spelling = self.table.unify_spellings(column, counts)
        values = self.categories[column] = sorted(set(spelling.values()), key=fold)
        codes = {value: code for code, value in enumerate(values)}

        def parse(word: str) -> float:
            if word not in spelling:
                return math.nan
            _refuse_formatted(word, has_unit and word in others)
            if "\n" in word:
                advice = _advise_text(self.table.names[column])
                raise ValueError(f"{quote(word)} spans several lines; mend a stray quote; {advice}")
            return codes[spelling[word]]

        return words.convert(parse, self.table.fault_in(column))

    def _read_known_nominal(self, column: int, words: Words) -> np.ndarray:
        finder = Finder(self.categories[column])
        new = []

        def parse(word: str) -> float:
            code = finder.find(word)
            if code is None and fold(word) not in MISSING:
                new.append(word)
            return math.nan if code is None else code

        fault = self.table.fault_in(column)
        values = words.convert(parse, fault)
        if new:
            cause = f"new values, such as {quote(new[0])}, are read as missing"
            self.table.warnings.append(str(fault(words.to_list().index(new[0]), cause)))
        return values


def _read(reader: _FeatureReader, columns: Columns, recoded: list[int]) -> tuple[Matrix, list[str]]:
    table = reader.table
    for column in table.dates:
        if column in columns:
            cause = "holds dates or durations; write them as numbers, or drop it (--drop)"
            raise ValueError(f"column {quote(table.names[column])} {cause}")
    X, names = read_matrix(table, columns, reader.convert, recoded)
    reader.numbers.check_marks()
    X = X.astype(float, copy=False)
    if isinstance(X, sparse.csr_array):
        check_limit("cells", X.nnz)
        X.eliminate_zeros()
        X.sort_indices()
        # scikit-learn's trees take only 32-bit indices; the limits keep ours in that range.
        X.indices = X.indices.astype(np.int32, copy=False)
        X.indptr = X.indptr.astype(np.int32, copy=False)
    elif not X.flags.forc:
        X = X.copy()
    if np.isinf(X.data if sparse.issparse(X) else X).any():
        rows, positions = (abs(X) == math.inf).nonzero()
        raise table.fault(names[positions[0]], rows[0], "the value is infinite or too large")
    return X, names


def read_features(table: Table, columns: Columns) -> tuple[Matrix, list[str], dict[str, list[str]]]:
    """X, its names and its categories."""
    declared = {column: words for column, words in table.categories.items() if column in columns}
    reader = _FeatureReader(table, dict(declared), is_new=True)
    X, names = _read(reader, columns, [])
    for column, words in declared.items():
        if len(words) > min(table.n_rows // 2, _MAX_NOMINAL_VALUES):
            counts = _count_words(table.encode(column, table.read_cells(column)))
            _refuse_free_text(table.names[column], list(counts), counts.total())
    return X, names, {table.names[column]: words for column, words in reader.categories.items()}


def read_known_features(
    table: Table, names: list[str], categories: Mapping[str, Sequence[str]], labels: Sequence[int]
) -> Matrix:
    """X with the features and the codes of another file. The columns `labels` are no features."""
    stored = names
    if table.lists:
        vectors = {table.names[column] for column in table.lists}
        stems = [name.rpartition("[")[0] for name in names]
        widths = Counter(
            stem if stem in vectors else name for name, stem in zip(names, stems, strict=True)
        )
        stored = list(widths)
    columns = table.match(stored, "feature", labels)
    both = table.get_names(columns[np.isin(columns, labels)])
    if both:
        raise ValueError(f"column {quote(both[0])} is a feature, not a label")
    known = {}
    if categories:
        for column, name in zip(columns.tolist(), stored, strict=True):
            if name in categories:
                if table.matrix is not None and column not in table.categories:
                    raise ValueError(f"column {quote(name)} holds numbers, not nominal values")
                known[column] = list(categories[name])
    recoded = [column for column, words in table.categories.items() if words != known.get(column)]
    X, found = _read(_FeatureReader(table, known, is_new=False), columns, recoded)
    if not table.lists or found == names:
        return X
    for column, name in zip(columns.tolist(), stored, strict=True):
        width = sum(each.startswith(f"{name}[") for each in found) if column in table.lists else 1
        if width != widths[name]:
            raise ValueError(f"column {quote(name)} has {width} numbers, not {widths[name]}")
    return X[:, Table(found, table.n_rows).find(names, "a feature")]


def refuse_totals(table: Table, X: Matrix, is_numeric: list[bool]) -> None:
    """A spreadsheet's last row may hold the sums of the others. Ten columns tell."""
    n_terms = 0
    for position in np.flatnonzero(np.isfinite(X[-1]) & np.array(is_numeric, bool))[:10]:
        above, last = X[:-1, position], X[-1, position]
        with np.errstate(over="ignore", invalid="ignore"):
            if not math.isclose(np.nansum(above), last, rel_tol=1e-6):
                return
        if last:
            n_terms = max(n_terms, int(np.count_nonzero(abs(above) > 0)))
    # 1, 2, 3 is no sum.
    if n_terms > 2:
        raise ValueError(
            f"{table.locate(table.n_rows - 1)} holds the sums of the rows above it; if it is a row "
            "of totals, remove it, and if not, move it up"
        )

"""Texts as features: the TF-IDF weights of their words, stems and pairs of words."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._utils.arrays import check_layout, check_vector, require

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no space between words. Korean joins
# a word's particles to it. Each of their characters counts as a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
# Accents and vowel signs are parts of words, but no letters to `\w`.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
# Any other character that is no space is a word too: punctuation and emoji say much.
_WORD = re.compile(rf"(?:[^\W{_UNSPACED}]|[{_MARKS}])+|\S")
# From this many texts on, a term that only one of them has is left out.
_MANY_TEXTS = 1000
_MAX_TERMS = 2**18
# A word's first letters stand for its stem, in any language.
_STEM_LETTERS = 4
# Pairs are many and rare, so at full weight they drown the words.
_PAIR_WEIGHT = 0.5
_GROUP = "vocabulary"


def list_terms(text: str) -> list[str]:
    """The words, stems and pairs of adjacent words. Saved models rely on this staying as it is."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    if not words:
        return []
    stems = [word[:_STEM_LETTERS] + "-" for word in words if len(word) >= _STEM_LETTERS]
    # The first word and the last each pair with an end of the text.
    pairs = [f"{first} {second}" for first, second in pairwise(["", *words, ""])]
    return words + stems + pairs


@dataclass(frozen=True, eq=False, repr=False)
class TextRows:
    """A text for each row, and perhaps other features. `column` is the texts' name in a table."""

    texts: list[str]
    features: Any = None
    column: str | None = None

    @property
    def shape(self) -> tuple[int]:
        return (len(self.texts),)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        texts = np.array(self.texts, object)[rows].tolist()
        features = self.features
        if features is not None:
            features = getattr(features, "iloc", features)[rows]
        return type(self)(texts, features, self.column)


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    """The terms, each with its inverse document frequency, and the name of the texts' column.

    A pair's `idf` includes its lesser weight.
    """

    terms: list[str]
    idf: NDArray[np.float64]
    column: str | None = None

    @classmethod
    def fit(cls, rows: TextRows) -> tuple[Self, sparse.csr_matrix]:
        """The vocabulary of these texts, and what `transform` gives for them."""
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.preprocessing import normalize

        vectorizer = TfidfVectorizer(
            analyzer=list_terms,
            min_df=2 if len(rows.texts) >= _MANY_TEXTS else 1,
            max_features=_MAX_TERMS,
            sublinear_tf=True,
            norm=None,
        )
        try:
            weights = vectorizer.fit_transform(rows.texts)
        except ValueError as error:
            raise ValueError(
                "there is nothing to learn from: the texts are empty, or share no word"
            ) from error
        weights.sort_indices()
        terms = vectorizer.get_feature_names_out().tolist()
        factors = np.array([_PAIR_WEIGHT if " " in term else 1 for term in terms])
        weights.data *= factors[weights.indices]
        return cls(terms, vectorizer.idf_ * factors, rows.column), normalize(weights, copy=False)

    def transform(self, texts: list[str]) -> sparse.csr_matrix:
        """What the fitted `TfidfVectorizer` gives, without its long setup for each call."""
        places = self._places
        found = [[places[term] for term in list_terms(text) if term in places] for text in texts]
        rows = np.repeat(np.arange(len(texts)), [len(row) for row in found])
        columns = np.fromiter(chain.from_iterable(found), np.int64, len(rows))
        cells, counts = np.unique(rows * len(places) + columns, return_counts=True)
        rows, columns = np.divmod(cells, len(places))
        weights = (1 + np.log(counts)) * self.idf[columns]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        starts = np.searchsorted(rows, np.arange(len(texts) + 1))
        # SciPy would otherwise search the indices to see whether they fit in 32 bits.
        index_type = np.int32 if len(cells) < 2**31 else np.int64
        arrays = weights, columns.astype(index_type), starts.astype(index_type)
        return sparse.csr_matrix(arrays, (len(texts), len(places)))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {f"{_GROUP}/idf": self.idf}
        arrays[f"{_GROUP}/terms"] = _encode("\n".join(self.terms))
        if self.column is not None:
            arrays[f"{_GROUP}/column"] = _encode(self.column)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> Self | None:
        if not any(name.startswith(f"{_GROUP}/") for name in arrays):
            return None
        terms = _decode(arrays[f"{_GROUP}/terms"]).split("\n")
        idf = arrays[f"{_GROUP}/idf"]
        check_vector("idf", idf, len(terms), _PAIR_WEIGHT, 100)
        require(len(set(terms)) == len(terms), "a term stands twice in the vocabulary")
        column = arrays.get(f"{_GROUP}/column")
        return cls(terms, idf, None if column is None else _decode(column))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}


def _encode(text: str) -> NDArray[np.int8]:
    return np.frombuffer(text.encode(errors="surrogatepass"), np.int8)


def _decode(array: NDArray[Any]) -> str:
    check_layout("a text", array, np.int8, 1)
    return array.tobytes().decode(errors="surrogatepass")

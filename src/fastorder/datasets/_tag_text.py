"""Splitting a cell of text into its tags."""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from .._utils.names import quote
from ._words import QUOTED, parse_number, unescape_formula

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
# What pads a printed collection, if it has no quotes.
_NO_TAG = ("nan", "NaN", "None", "null", "NULL", "NA", "<NA>")
_ADVICE = "give tag_separator={0} (--tag-separator {0}), and if not, any other separator"


def _unquote(text: str) -> str:
    if "\\" in text:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return parse(text)
    return text[1:-1]


def _strip(tags: Iterable[str]) -> list[str]:
    return list(filter(None, map(str.strip, tags)))


def _holds_only_numbers(text: str) -> bool:
    """NumPy prints numbers with only spaces between them."""
    return None not in map(parse_number, text.split())


def split_collection(cell: str, separator: str | None) -> Sequence[str | None] | None:
    """The items of a printed list, tuple, set or array, or None if the cell is plain text."""
    if "[" not in cell and "(" not in cell and "{" not in cell:
        return None
    text = "c()" if cell == "character(0)" else _SCALAR.sub(r"\1\2", cell)
    call = _CALL.fullmatch(text)
    if call:
        text = call[1] or call[3] or f"[{call[2]}]"
    ends = text[:1] + text[-1:]
    items = _ITEM.findall(text[1:-1])
    bare = " ".join(word for _, word in items)
    # (none) and [old] news [draft] are no collections.
    is_nested = re.search(rf"[{re.escape(ends)}\0]|^[\[({{'\"]", bare)
    is_flat = ends in ("[]", "{}", "()") and not is_nested
    if (_OPENING.search(text) and not is_flat) or (is_flat and "..." in bare.split()):
        raise ValueError(f"{quote(cell)} is not a flat and whole list of tags")
    if not is_flat or (ends == "()" and "," not in text and bare):
        return None
    between = None if _holds_only_numbers(bare) else separator or "\n"
    tags: list[str | None] = []
    for quoted, word in items:
        if quoted:
            tags += _strip([_unquote(quoted)])
        else:
            tags += [None if tag in _NO_TAG else tag for tag in _strip(word.split(between))]
    return tags


def split_plain(cell: str, separator: str | None) -> list[str]:
    text = unescape_formula(cell)
    if separator:
        return _strip(re.split(re.escape(separator).replace(r"\ ", r"\s"), text))
    if " " in text and _holds_only_numbers(text):
        return text.split()
    return _strip(_SEPARATOR.split(text))


def describe_other_separator(split: dict[str, list[str]]) -> str | None:
    """Why the default separators may not be those of these plain cells, given with their tags."""
    kinds = {match.strip() or "\n": None for cell in split for match in _SEPARATOR.findall(cell)}
    if len(kinds) > 1:
        return (
            f"split the tags at each of {', '.join(map(repr, kinds))}; if one of these belongs to "
            "a tag, name the other as tag_separator (--tag-separator)"
        )
    tags = dict.fromkeys(tag for listed in split.values() for tag in listed)
    marks = {mark for mark in set("".join(tags)) if unicodedata.category(mark)[0] in "PS"}
    if kinds:
        # Where tags are known to be split, these marks join words, as in sql-server.
        marks -= set("-_.'")
    for mark in sorted(marks):
        parts_of = {tag: _strip(tag.split(mark)) for tag in tags if mark in tag}
        uses = Counter(part for parts in parts_of.values() for part in set(parts))
        for tag, parts in parts_of.items():
            if kinds:
                parts_recur = all(part in tags for part in parts)
            else:
                parts_recur = any(part in tags or uses[part] > 1 for part in parts)
            if len(parts) > 1 and parts_recur:
                advice = _ADVICE.format(f'"{mark}"')
                return f"read {quote(tag)} as one tag; if {mark!r} separates tags, {advice}"
    spaced = [tag for tag in tags if len(tag.split()) > 1]
    if spaced and not kinds:
        advice = _ADVICE.format('" "')
        return f"read {quote(spaced[0])} as one tag; if spaces separate tags, {advice}"
    return None

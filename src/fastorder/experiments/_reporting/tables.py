"""The report's tables, and how Markdown and LaTeX write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._running.noise import spell_level
from .._running.scores import LOWER_IS_BETTER
from .comparison import Comparison
from .ranks import Ranking

LATEX_PREAMBLE = r"\usepackage{booktabs,graphicx}"
_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
        # At the start of a row, these two would be read as arguments of the line break.
        "[": "{[}",
        "*": "{*}",
    }
)


class Entry(NamedTuple):
    """A figure, whether it is the best of its column, and what follows it."""

    figure: str = ""
    best: bool = False
    rest: str = ""


@dataclass(frozen=True)
class ReportTable:
    caption: str
    methods: tuple[str, ...]
    columns: list[tuple[str, list[Entry]]]

    def to_markdown(self) -> str:
        header = ["Method", *(escape_markdown(name) for name, _ in self.columns)]
        rows = (
            [escape_markdown(method), *(_bold(e, "**", "**") for e in entries)]
            for method, entries in self._rows()
        )
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))

    def to_latex(self) -> str:
        """A floating table, shrunk if it is wider than the text."""
        header = ["Method", *(escape_latex(name) for name, _ in self.columns)]
        rows = (
            [escape_latex(method), *(_bold(_in_latex(e), r"\textbf{", "}") for e in entries)]
            for method, entries in self._rows()
        )
        head, *body = (rf"{' & '.join(row)} \\" for row in (header, *rows))
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{escape_latex(self.caption)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join(lines)

    def _rows(self) -> Iterable[tuple[str, list[Entry]]]:
        """One for each method that has any value."""
        rows = zip(self.methods, *(entries for _, entries in self.columns), strict=True)
        return ((method, entries) for method, *entries in rows if any(e.figure for e in entries))


def name_metric(metric: str) -> str:
    return f"{metric}{' (lower is better)' * (metric in LOWER_IS_BETTER)}"


def score_table(comparison: Comparison, level: int, ranking: Ranking | None) -> ReportTable:
    columns = [
        (name, _score_column(comparison, level, dataset))
        for dataset, name in enumerate(comparison.datasets)
    ]
    if ranking:
        columns.append(("Average rank", [Entry(f"{rank:.2f}") for rank in ranking.ranks]))
    caption = (
        f"{name_metric(comparison.metric)} at noise {spell_level(comparison.noise[level], 'g')}: "
        "mean ± standard deviation, with the best in bold."
    )
    return ReportTable(caption, comparison.methods, columns)


def gain_table(comparison: Comparison, level: int) -> ReportTable:
    columns = [
        (name, _gain_column(comparison, level, dataset))
        for dataset, name in enumerate(comparison.datasets)
    ]
    caption = (
        f"Gain in {comparison.metric} on the decided cells, and the share of cells abstained on, "
        f"at noise {spell_level(comparison.noise[level], 'g')}."
    )
    return ReportTable(caption, comparison.methods, columns)


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(text.split()))


def escape_latex(text: str) -> str:
    escaped = " ".join(text.split()).translate(_LATEX_ESCAPES)
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # doubled, these would make a ligature


def _score_column(comparison: Comparison, level: int, dataset: int) -> list[Entry]:
    merit = np.nan_to_num(comparison.merit[level, dataset].round(12), nan=-np.inf)
    return [
        Entry() if np.isnan(mean) else Entry(f"{mean:.4f}", best, f" ± {std:.4f}")
        for mean, std, best in zip(
            comparison.mean[level, dataset],
            comparison.std[level, dataset],
            (merit == merit.max()).tolist(),
            strict=True,
        )
    ]


def _gain_column(comparison: Comparison, level: int, dataset: int) -> list[Entry]:
    return [
        Entry()
        if np.isnan(share)
        else Entry("none" if np.isnan(gain) else f"{gain:+.4f}", rest=f" ({share:.1%})")
        for gain, share in zip(
            comparison.gain[level, dataset], comparison.abstained[level, dataset], strict=True
        )
    ]


def _in_latex(entry: Entry) -> Entry:
    return Entry(entry.figure.replace("-", "$-$"), entry.best, entry.rest.translate(_LATEX_ESCAPES))


def _bold(entry: Entry, opening: str, closing: str) -> str:
    return f"{opening * entry.best}{entry.figure}{closing * entry.best}{entry.rest}"

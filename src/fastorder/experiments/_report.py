"""A Markdown report, with its figures, from an experiment folder."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from .._utils.files import atomic_write
from ._comparison import Comparison, compare
from ._folder import Folder
from ._plots import draw_figures
from ._ranks import ALPHA, Ranking
from ._scores import LOWER_IS_BETTER, score, warn_unproven

_CAPTIONS = {
    "noise": "Score against noise",
    "abstention": "Gain against abstention rate",
    "ranks": "Critical-difference diagram",
}


def write_report(
    folder: Folder,
    out: Path,
    metrics: Sequence[str],
    *,
    rule: str | None = None,
    plots: bool = True,
    force: bool = False,
) -> Path:
    """Write report.md and its figures into `out`, from the cells that are finished."""
    rule = rule or folder.settings.rule
    scores = score(folder, rule, {*metrics, *(f"{metric}_pa" for metric in metrics), "aabs"})
    if not scores:
        raise ValueError(f"no method in {folder.path} has all its folds yet: resume evaluate")
    settings = folder.settings
    blocks = [
        "# Experiment report",
        f"Learner {settings.learner}, rule {rule}, {settings.repeats} x {settings.folds}-fold "
        f"cross-validation, seed {settings.seed}{', as in the paper' * settings.paper}. "
        "Scores are mean ± standard deviation over folds, with the best in bold.",
    ]
    if missing := len(folder.missing()):
        note = f"the experiment is unfinished: {missing} tasks are missing"
        warnings.warn(f"{note}; its evaluate command resumes it", stacklevel=2)
        blocks.append(f"Note that {note}. Empty cells are not ranked.")
    warn_unproven(scores)

    files: dict[Path, bytes] = {}
    for metric in dict.fromkeys(metrics):
        comparison = compare(folder, scores, metric)
        blocks.append(f"## {metric}{' (lower is better)' * (metric in LOWER_IS_BETTER)}")
        blocks.extend(_describe(comparison))
        for kind, figure in draw_figures(comparison).items() if plots else ():
            image, name = io.BytesIO(), f"{metric}-{kind}.png"
            figure.savefig(image, format="png", dpi=120)
            files[out / name] = image.getvalue()
            blocks.append(f"![{_CAPTIONS[kind]}]({name})")
    files[out / "report.md"] = ("\n\n".join(blocks) + "\n").encode()

    for path in files:
        if path.exists() and not force:
            raise FileExistsError(f"{path} exists: pass --force to replace it, or another --out")
    out.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        with atomic_write(path) as stream:
            stream.write(content)
    return out / "report.md"


def _describe(comparison: Comparison) -> Iterator[str]:
    rankings = comparison.rankings()
    for level, noise in enumerate(comparison.noise):
        yield f"### Noise {noise:g}"
        columns = [
            (name, _score_column(comparison, level, dataset))
            for dataset, name in enumerate(comparison.datasets)
        ]
        if ranking := rankings.get(noise):
            columns.append(("Average rank", [f"{rank:.2f}" for rank in ranking.ranks]))
        yield _table(comparison.methods, columns)
        if ranking:
            yield _verdict(ranking)
        if not np.isnan(comparison.abstained[level]).all():
            yield "Gain on the decided cells, and the share of cells abstained on:"
            columns = [
                (name, _gain_column(comparison, level, dataset))
                for dataset, name in enumerate(comparison.datasets)
            ]
            yield _table(comparison.methods, columns)


def _score_column(comparison: Comparison, level: int, dataset: int) -> list[str]:
    merit = np.nan_to_num(comparison.merit[level, dataset].round(12), nan=-np.inf)
    return [
        "" if np.isnan(mean) else f"{'**' * best}{mean:.4f}{'**' * best} ± {std:.4f}"
        for mean, std, best in zip(
            comparison.mean[level, dataset],
            comparison.std[level, dataset],
            (merit == merit.max()).tolist(),
            strict=True,
        )
    ]


def _gain_column(comparison: Comparison, level: int, dataset: int) -> list[str]:
    return [
        "" if np.isnan(share) else f"{'none' if np.isnan(gain) else f'{gain:+.4f}'} ({share:.1%})"
        for gain, share in zip(
            comparison.gain[level, dataset], comparison.abstained[level, dataset], strict=True
        )
    ]


def _verdict(ranking: Ranking) -> str:
    if ranking.p_value is None:
        return "The Friedman test needs at least two data sets and three methods."
    test = f"Friedman test over {ranking.n_datasets} data sets: p = {ranking.p_value:.2g}."
    if ranking.p_value >= ALPHA:
        return f"{test} It finds no difference at the {ALPHA} level."
    return (
        f"{test} Two methods differ at the {ALPHA} level (Nemenyi) if their average ranks differ "
        f"by {ranking.critical_difference:.2f} or more."
    )


def _table(methods: Iterable[str], columns: list[tuple[str, list[str]]]) -> str:
    """One row per method that has any value."""
    header = ["Method", *(_escape(name) for name, _ in columns)]
    rows = zip(methods, *(cells for _, cells in columns), strict=True)
    lines = [header, ["---"] * len(header), *(row for row in rows if any(row[1:]))]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(text.split()))

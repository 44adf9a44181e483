"""A Markdown report, with its figures and LaTeX tables, from an experiment folder."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..._utils.files import atomic_write
from ..._utils.warn import warn_caller
from .._running.folder import Folder
from .._running.noise import list_rates, spell_level
from .._running.scores import score, warn_unproven
from .._running.settings import Settings
from .comparison import Comparison, compare
from .plots import draw_figures, render
from .ranks import ALPHA, Ranking
from .tables import (
    LATEX_PREAMBLE,
    ReportTable,
    escape_markdown,
    gain_table,
    name_metric,
    score_table,
)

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
    pdf: bool = False,
    latex: bool = False,
    force: bool = False,
) -> Path:
    """Write report.md and the other files into `out`, from the cells that are finished."""
    rule = rule or folder.settings.rule
    needed = {*metrics, *(f"{metric}_pa" for metric in metrics), "aabs"}
    scores = score(folder, rule, needed, visible=sys.stderr.isatty())
    if not scores:
        raise ValueError(f"no method in {folder.path} has all its folds yet: resume evaluate")
    blocks = ["# Experiment report", *_introduce(folder.settings, rule)]
    missing = len(folder.missing(folder.scope))
    if missing:
        note = f"the experiment is unfinished: {missing} tasks are missing"
        warn_caller(f"{note}; evaluate runs those that it is asked for")
        blocks.append(f"Note that {note}. Empty cells are not ranked.")
    warn_unproven(scores)

    files: dict[str, bytes] = {}
    for metric in dict.fromkeys(metrics):
        comparison = compare(folder, scores, metric)
        parts = list(_describe(comparison))
        blocks.extend(
            part.to_markdown() if isinstance(part, ReportTable) else part for part in parts
        )
        if latex:
            tables = (part.to_latex() for part in parts if isinstance(part, ReportTable))
            files[f"{metric}.tex"] = _join([f"% Needs {LATEX_PREAMBLE}", *tables])
        for kind, figure in draw_figures(comparison).items() if plots else ():
            for suffix in ("png", "pdf") if pdf else ("png",):
                files[f"{metric}-{kind}.{suffix}"] = render(figure, suffix)
            blocks.append(f"![{_CAPTIONS[kind]}]({metric}-{kind}.png)")
    files["report.md"] = _join(blocks)

    for path in (out / name for name in files):
        if path.exists() and not force:
            raise FileExistsError(f"{path} exists: pass --force to replace it, or another --out")
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        with atomic_write(out / name) as stream:
            stream.write(content)
    return out / "report.md"


def _join(blocks: list[str]) -> bytes:
    return ("\n\n".join(blocks) + "\n").encode(errors="replace")


def _introduce(settings: Settings, rule: str) -> Iterator[str]:
    learner = settings.learner + f" with {settings.learner_params}" * bool(settings.learner_params)
    learner += " per label" * (settings.per == "label")
    design, runs = f"{settings.repeats} x {settings.folds}-fold cross-validation", "folds"
    if settings.fixed_test:
        design, runs = f"a fixed test set, {settings.repeats} x new noise", "repeats"
    yield (
        f"Learner {escape_markdown(learner)}, rule {rule}, {design}, seed {settings.seed}"
        f"{', as in the paper' * settings.paper}. "
        f"Scores are mean ± standard deviation over {runs}, with the best in bold."
    )
    if any(isinstance(level, tuple) for level in settings.noise):
        yield "At noise A:B, a 0 is flipped with probability A, and a 1 with probability B."
    if any(list_rates(level)[2] for level in settings.noise):
        yield "At noise A:B:C, a training cell is then hidden with probability C."
    if settings.recall is not None:
        yield f"The corrected methods abstain for a recall of {settings.recall:g}."
    for name, estimator in sorted(settings.estimators.items()):
        yield escape_markdown(f"The method {name} is {estimator}.")


def _describe(comparison: Comparison) -> Iterator[str | ReportTable]:
    yield f"## {name_metric(comparison.metric)}"
    rankings = comparison.rankings()
    for level, noise in enumerate(comparison.noise):
        yield f"### Noise {spell_level(noise, 'g')}"
        yield score_table(comparison, level, rankings.get(noise))
        if noise in rankings:
            yield _verdict(rankings[noise])
        if not np.isnan(comparison.abstained[level]).all():
            yield "Gain on the decided cells, and the share of cells abstained on:"
            yield gain_table(comparison, level)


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

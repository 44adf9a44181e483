"""`fastorder evaluate`."""

from pathlib import Path
from typing import Any

import click

from .._decisions import RULES
from .._learners.registry import LEARNERS
from .._utils.warn import warn_caller
from .._variants import check_option
from ..datasets._columns import Labels
from ..datasets._fetch import fetch_files
from ..experiments import evaluate
from ..experiments._reporting.paper import PAPER_SETS, fetch_published, format_table
from ..experiments._running.catalogue import METHODS, ON_REQUEST
from ..experiments._running.settings import Settings
from ..experiments._running.sources import find_public_name, name_sources
from ._learner_options import per_option
from ._options import (
    FILE,
    file_options,
    groups_option,
    jobs_option,
    labels_option,
    missing_option,
    params_option,
    parse_labels,
    reading_options,
    refuse_options,
)

_PAPER_FOLDER = Path("paper-study")
_FOR_FILES = ("labels", "labels_for", "text", "groups", "drop", "columns", "tag_separator", "xml")


class _List(click.ParamType):
    """Values of another type, with a separator between them."""

    name = "list"

    def __init__(self, item: click.ParamType, separator: str = ",") -> None:
        self.item, self.separator = item, separator

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[object, ...]:
        parts = value.split(self.separator)
        return tuple(self.item.convert(part.strip(), param, ctx) for part in parts)


class _Rate(click.types.FloatParamType):
    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        if value.lower() == "auto":  # which --noise takes in `fastorder fit`
            self.fail(
                "this is the noise that the experiment adds, so it takes numbers; the methods "
                "named corrected estimate it"
            )
        return super().convert(value, param, ctx)


@click.command()
@click.argument("data", nargs=-1, type=click.Path())
@click.option(
    "--out",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    help="The experiment's folder: new, empty, or one to resume or add to. Only the paper's study "
    f"has a default: {_PAPER_FOLDER}.",
)
@click.option(
    "--test",
    "tests",
    type=click.Path(),
    multiple=True,
    help="A fixed test set, in place of the folds. Give one for each data set, in their order.",
)
@labels_option
@click.option(
    "--labels-for",
    nargs=2,
    multiple=True,
    metavar="NAME LABELS",
    help="--labels for one data set, named as its file without the suffix. May be repeated.",
)
@file_options
@groups_option
@reading_options
@missing_option
@click.option(
    "--label-file",
    "label_files",
    type=FILE,
    multiple=True,
    help="A file with the labels of another's rows. Give one for each data file, and then one for "
    "each test file.",
)
@click.option(
    "--methods",
    type=_List(click.Choice(METHODS, case_sensitive=False)),
    help=f"Any of {', '.join(METHODS)}, separated by commas.  [default: all that the learner "
    f"and the labels allow, less {', '.join(ON_REQUEST)}]",
)
@click.option(
    "--noise",
    type=_List(_List(_Rate(), ":")),
    callback=lambda ctx, option, levels: [r[0] if len(r) == 1 else r for r in levels],
    default=",".join(map(str, Settings.noise)),
    show_default=True,
    help="Probabilities of flipping each training label, separated by commas. A:B flips a 0 with "
    "probability A, and a 1 with probability B. A:B:C also hides a cell with probability C.",
)
@click.option("--folds", type=int, help=f"Folds in each repeat.  [default: {Settings.folds}]")
@click.option("--repeats", default=Settings.repeats, show_default=True, help="Cross-validations.")
@click.option("--learner", type=click.Choice(LEARNERS), default="forest", show_default=True)
@params_option
@per_option
@click.option(
    "--rule",
    type=click.Choice(RULES),
    help=f"How the variants get their labels, as in `fastorder fit`.  [default: {Settings.rule}]",
)
@click.option(
    "--recall",
    type=click.FloatRange(0, 1, min_open=True),
    help="Let the corrected methods abstain, so that on average this share of a row's true labels "
    "is not given as 0.",
)
@click.option("--seed", type=int, help=f"Of folds, noise and models.  [default: {Settings.seed}]")
@click.option(
    "--paper",
    is_flag=True,
    help="Use the authors' folds, seed and rule, and without DATA their data sets.",
)
@click.option(
    "--time-limit",
    default=Settings.time_limit,
    show_default=True,
    help="Seconds for the search of one order, or inf.",
)
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
def command(
    data: tuple[str, ...],
    out: Path | None,
    tests: tuple[str, ...],
    label_files: tuple[Path, ...],
    labels: Labels,
    labels_for: tuple[tuple[str, str], ...],
    xml: Path | None,
    params: dict[str, Any],
    **options: Any,
) -> None:
    """Cross-validate the eight variants and the baselines under label noise.

    DATA are files, or names from `fastorder fetch --list`.

    Every finished fold is stored in the --out folder. If the run is stopped, the same command
    resumes it. With more methods, files or noise levels, it runs only what is missing.
    `fastorder report` makes tables and plots from that folder.
    """
    if not data:
        if not options["paper"]:
            raise click.UsageError("give data files or names, or --paper for the paper's study")
        data = _fetch_paper_sets()
        out = out or _PAPER_FOLDER
    if out is None:
        raise click.UsageError("Missing option '--out' / '-o'.")
    if all(map(find_public_name, data + tests)):
        refuse_options("is for files, and a public data set is read as it is", *_FOR_FILES)
    files = name_sources(data)
    placed: dict[str, Labels] = dict.fromkeys(files, labels)
    listed: dict[str, Path | None] = dict.fromkeys(files, xml)
    for name, text in labels_for:
        check_option("the data set that labels are given for", name, files)
        placed[name], listed[name] = parse_labels(text), None
    scores = evaluate(
        files,
        out,
        test=tests or None,
        labels=placed,
        xml=listed,
        label_file=label_files or None,
        learner_params=params,
        **options,
    )
    click.echo(f"Wrote {out / 'scores.csv'} and {out / 'summary.csv'}")
    paper_sets = [name for name in PAPER_SETS if find_public_name(files.get(name))]
    if options["paper"] and paper_sets and not tests:
        try:
            published = fetch_published(paper_sets)
        except ConnectionError as error:
            warn_caller(f"the published values are left out: {error}")
            published = {}
        click.echo(f"\n{format_table(scores, published)}")


def _fetch_paper_sets() -> tuple[str, ...]:
    """Those that can be had. The same command adds the others later."""
    names = []
    for name in PAPER_SETS:
        try:
            fetch_files(name)
        except ConnectionError as error:
            warn_caller(f"{name} is left out: {error}")
        else:
            names.append(name)
    if not names:
        raise ConnectionError("none of the paper's data sets could be downloaded")
    return tuple(names)

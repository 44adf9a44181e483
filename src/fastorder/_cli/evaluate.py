"""`fastorder evaluate`."""

import math
from pathlib import Path
from typing import Any

import click

from .._learners import LEARNERS
from .._variants import ORDER_RULES
from ..experiments._protocol import CHAINS, METHODS, PAPER, Settings
from ..experiments._run import evaluate, load_datasets
from ._options import FILE, jobs_option, labels_option, parse_labels


class _List(click.ParamType):
    """Values of another type, separated by commas."""

    name = "list"

    def __init__(self, item: click.ParamType) -> None:
        self.item = item

    def convert(self, value: str, param: Any, ctx: Any) -> tuple[Any, ...]:
        return tuple(self.item.convert(part.strip(), param, ctx) for part in value.split(","))


@click.command()
@click.argument("data", nargs=-1, required=True, type=FILE)
@click.option(
    "--out",
    "-o",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The experiment's folder: new, empty, or left by this same command.",
)
@labels_option
@click.option(
    "--labels-for",
    nargs=2,
    multiple=True,
    metavar="NAME LABELS",
    help="--labels for one data set, named as its file without the suffix. May be repeated.",
)
@click.option(
    "--methods",
    type=_List(click.Choice(METHODS, case_sensitive=False)),
    help=f"Any of {', '.join(METHODS)}, separated by commas.  [default: all that the learner "
    "allows]",
)
@click.option(
    "--noise",
    type=_List(click.FLOAT),
    default=",".join(map(str, Settings.noise)),
    show_default=True,
    help="Probabilities of flipping each training label, separated by commas.",
)
@click.option("--folds", default=Settings.folds, show_default=True, help="Folds in each repeat.")
@click.option("--repeats", default=Settings.repeats, show_default=True, help="Cross-validations.")
@click.option("--learner", type=click.Choice(LEARNERS), default="forest", show_default=True)
@click.option(
    "--rule",
    type=click.Choice(ORDER_RULES),
    help=f"How an order becomes labels.  [default: {Settings.rule}]",
)
@click.option("--seed", type=int, help=f"Of folds, noise and models.  [default: {Settings.seed}]")
@click.option("--paper", is_flag=True, help="Use the authors' folds, seed and rule.")
@click.option(
    "--time-limit",
    default=Settings.time_limit,
    show_default=True,
    help="Seconds for the search of one order, or inf.",
)
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
def command(
    data: tuple[Path, ...],
    out: Path,
    labels: int | str | list[str] | None,
    labels_for: tuple[tuple[str, str], ...],
    time_limit: float,
    n_jobs: int,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Cross-validate the eight variants and the baselines under label noise.

    Every finished fold is stored in the --out folder. If the run is stopped, the same command
    resumes it. `fastorder report` makes tables and plots from that folder.
    """
    defaults: dict[str, Any] = dict(PAPER) if options["paper"] else {}
    if options["learner"] == "joint-forest":
        defaults["methods"] = tuple(method for method in METHODS if method not in CHAINS)
    settings = Settings(
        **defaults | {name: value for name, value in options.items() if value is not None},
        time_limit=None if time_limit == math.inf else time_limit,
    )
    datasets = load_datasets(data, labels, {name: parse_labels(text) for name, text in labels_for})
    evaluate(datasets, out, settings, n_jobs=n_jobs, scheduler=scheduler)
    click.echo(f"Wrote {out / 'scores.csv'} and {out / 'summary.csv'}")

"""`fastorder report`."""

from pathlib import Path

import click

from .._variants import ORDER_RULES
from ..experiments._folder import Folder
from ..experiments._report import write_report
from ..experiments._scores import LABEL_METRICS
from ._options import force_option


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--out",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.  [default: DIR/report]",
)
@click.option(
    "--metric",
    "metrics",
    type=click.Choice(LABEL_METRICS, case_sensitive=False),
    metavar="NAME",
    multiple=True,
    default=("f1", "hamming_accuracy"),
    show_default=True,
    help=f"One of {', '.join(LABEL_METRICS)}. May be repeated.",
)
@click.option(
    "--rule",
    type=click.Choice(ORDER_RULES),
    help="Score the stored orders under this rule.  [default: the experiment's]",
)
@click.option("--plots/--no-plots", default=True, help="Plots need the extra [plot].")
@force_option
def command(
    folder: Path,
    out: Path | None,
    metrics: tuple[str, ...],
    rule: str | None,
    plots: bool,
    force: bool,
) -> None:
    """Make tables, rank tests and plots from the folder that `fastorder evaluate` wrote."""
    report = write_report(
        Folder.open(folder), out or folder / "report", metrics, rule=rule, plots=plots, force=force
    )
    click.echo(f"Wrote {report}")

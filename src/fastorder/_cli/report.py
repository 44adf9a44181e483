"""`fastorder report`."""

from pathlib import Path
from typing import Any

import click

from ..experiments._reporting.report import write_report
from ..experiments._running.catalogue import STORED_RULES
from ..experiments._running.folder import Folder
from ..experiments._running.scores import SCORE_COLUMNS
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
    type=click.Choice(SCORE_COLUMNS, case_sensitive=False),
    metavar="NAME",
    multiple=True,
    default=("f1", "hamming_accuracy"),
    show_default=True,
    help=f"One of {', '.join(SCORE_COLUMNS)}. May be repeated.",
)
@click.option(
    "--rule",
    type=click.Choice(STORED_RULES),
    help="Score the variants under this rule.  [default: the experiment's]",
)
@click.option("--plots/--no-plots", default=True, help="Plots need the extra [plot].")
@click.option("--pdf", is_flag=True, help="Write each plot as a PDF file too.")
@click.option("--latex", is_flag=True, help="Write each metric's tables as METRIC.tex too.")
@force_option
def command(folder: Path, out: Path | None, **options: Any) -> None:
    """Make tables, rank tests and plots from the folder that `fastorder evaluate` wrote."""
    if options["pdf"] and not options["plots"]:
        raise click.UsageError("--pdf asks for plots, and --no-plots for none: give only one")
    report = write_report(Folder.open(folder), out or folder / "report", **options)
    click.echo(f"Wrote {report}")

"""`fastorder scaling`."""

import itertools
import sys
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from .._learners.registry import LEARNERS
from .._scaling import prediction, sources, study, tables
from .._scaling.plot import draw_predictions, draw_solvers, draw_variants
from .._scaling.published import Published, fetch_published, read_published
from .._solver.budget import read_time_limit
from .._utils.extras import import_extra
from .._utils.files import atomic_write, write_csv
from .._utils.warn import warn_caller
from .._variants import VARIANTS, check_label_limit, check_pair_limit
from ..datasets import fetch, load
from ..experiments._running.sources import find_public_name
from ._options import (
    FILE,
    check_output,
    encoding_option,
    force_option,
    labels_option,
    reading_options,
    refuse_options,
    time_limit_option,
    variants_option,
)
from ._proba_files import read_proba

_TABLES = {
    "scaling.csv": tables.summary_rows,
    "instances.csv": tables.instance_rows,
    "exponents.csv": tables.exponent_rows,
}
_OUTPUTS = {
    "search": (*_TABLES, "scaling.png", "variants.png", "dropped.csv"),
    "prediction": ("prediction.csv", "prediction.png", "prediction-dropped.csv"),
}
_DATA_OPTIONS = ("learner", "labels", "drop", "tag_separator", "xml", "encoding")


def _parse_sizes(context: click.Context, option: click.Parameter, text: str) -> list[int]:
    return [click.INT(size, option, context) for size in text.split(",") if size.strip()]


@click.command()
@click.argument("corpus", type=FILE, required=False)
@click.option(
    "--data",
    metavar="NAME|FILE",
    help="Fit a model on 70% of this data set, and time the search on the other rows. Past its "
    "labels, go on with generated instances.",
)
@click.option("--learner", type=click.Choice(LEARNERS), default="forest", show_default=True)
@labels_option
@reading_options
@encoding_option
@click.option(
    "--study",
    "subject",
    type=click.Choice(list(_OUTPUTS)),
    default="search",
    show_default=True,
    help="The solvers alone, or the joint forest's whole prediction on generated rows.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="scaling",
    show_default=True,
    help="The folder for the tables and the plot.",
)
@click.option("--sizes", default="", callback=_parse_sizes, help="Values of K, such as 6,53,200.")
@variants_option
@click.option(
    "--solver",
    "solvers",
    type=click.Choice(study.SOLVERS),
    multiple=True,
    help="May be repeated.  [default: all that are installed; without --variant, the others "
    "than auto only for PR-H]",
)
@click.option("--instances", type=click.IntRange(1), default=300, show_default=True)
@click.option("--noise", type=float, help="The generator's label noise, from 0 to 0.5.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--budget", default=120.0, show_default=True, help="Seconds for all the timing.")
@time_limit_option
@click.option(
    "--published",
    type=FILE,
    help="Times to draw as a reference.  [default: the paper's, with --data enron]",
)
@force_option
def command(
    subject: str, out: Path, variants: list[str], budget: float, force: bool, **options: Any
) -> None:
    """Time the solvers against K: on label subsets of --data or CORPUS, or on generated data.

    CORPUS is a .npy or .npz file of pair probabilities.
    """
    read_time_limit(options["time_limit"])
    if not budget > 0:
        raise ValueError(f"--budget must be positive seconds; got {budget}")
    if options["data"] is None:
        refuse_options("is for --data", *_DATA_OPTIONS)
    if subject == "search":
        _study_search(out, variants, budget, force, **options)
        return
    if options["corpus"]:
        raise ValueError("CORPUS is for --study search")
    refuse_options("is for --study search", "data", "solvers", "noise", "published")
    sizes = study.choose_sizes(options["sizes"] or prediction.DEFAULT_SIZES, None)
    check_label_limit(sizes[-1])
    variants = variants or list(VARIANTS)
    table, plot, dropped = _prepare(out, subject, force)
    points = prediction.run_prediction_study(
        sizes, variants, options["instances"], options["seed"], budget, options["time_limit"]
    )
    _report_predictions(_collect(points, 2 * len(sizes) * len(variants), dropped), table, plot)


def _study_search(
    out: Path,
    variants: list[str],
    budget: float,
    force: bool,
    *,
    corpus: Path | None,
    data: str | None,
    learner: str,
    sizes: list[int],
    solvers: tuple[str, ...],
    instances: int,
    noise: float | None,
    seed: int,
    time_limit: float,
    published: Path | None,
    **reading: Any,
) -> None:
    if corpus and data:
        raise ValueError("give CORPUS or --data, not both")
    if corpus and noise is not None:
        raise ValueError("--noise is for the generator; a corpus has its noise already")
    contenders = _pair_solvers(variants, solvers)
    source = generator = sources.from_generator(instances, noise or 0.0, seed)
    title = "The search on generated instances"
    later_sizes = []
    if corpus:
        source, n_labels = sources.from_corpus(read_proba(corpus), instances, seed)
        sizes = study.choose_sizes(sizes, n_labels)
        title = f"The search on {corpus.stem}"
    elif data:
        name = find_public_name(data)
        dataset = load(data, **reading) if name is None else fetch(name)
        n_labels = len(dataset.label_names)
        sizes = study.choose_sizes(sizes or [*study.DEFAULT_SIZES, n_labels], None)
        later_sizes = [size for size in sizes if size > n_labels]
        title = f"The search on {name or Path(data).stem}"
        check_pair_limit(n_labels, way_out="--study prediction takes more")
        if sizes == later_sizes:
            raise ValueError(f"the data has {n_labels} labels, fewer than any of --sizes")
    else:
        sizes = study.choose_sizes(sizes, None)
    check_pair_limit(sizes[-1], way_out="--study prediction takes more")
    reference = _find_reference(published, data)
    inputs = [Path(path) for path in (corpus, data, published) if path]
    *_, plot, variants_plot, dropped = _prepare(out, "search", force, *inputs)

    if data:
        source = sources.from_data(dataset, learner, instances, seed, sys.stderr.isatty())
    sizes = [size for size in sizes if size not in later_sizes]
    curves = [study.Curve(variant, solver, source, sizes) for variant, solver in contenders]
    for variant, solver in contenders:
        if solver == "auto" and later_sizes:
            curves.append(study.Curve(variant, study.GENERATED, generator, later_sizes))
    total = sum(len(curve.sizes) for curve in curves)
    timings = _collect(study.run_study(curves, budget, time_limit), total, dropped)

    for table, make_rows in _TABLES.items():
        _write_table(out / table, make_rows(timings))
    for line in tables.describe_curves(timings):
        click.echo(line)
    _explain_counts(timings, instances, source.n_instances)
    plots = {plot: lambda: draw_solvers(timings, reference, title)}
    if len({timing.variant for timing in timings if timing.solver == "auto"}) > 1:
        plots[variants_plot] = lambda: draw_variants(timings, title)
    else:
        variants_plot.unlink(missing_ok=True)  # that of a study which --force replaces
    _finish(out, plots)


def _pair_solvers(variants: list[str], solvers: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each variant with each solver. By default the slow ones get one, and so reach a larger K."""
    if not set(solvers) <= set(study.installed_solvers()):
        import_extra("preorder4mlc", "compat")
    if not variants and not solvers:
        others = [("PR-H", solver) for solver in study.installed_solvers() if solver != "auto"]
        return [(variant, "auto") for variant in VARIANTS] + others
    chosen = dict.fromkeys(solvers or study.installed_solvers())
    return list(itertools.product(variants or VARIANTS, chosen))


def _find_reference(published: Path | None, data: str | None) -> Published:
    if published:
        return read_published(published)
    if find_public_name(data) == "enron":
        try:
            return fetch_published()
        except ConnectionError as error:
            warn_caller(f"the published times are left out: {error}")
    return {}


def _explain_counts(timings: list[study.Timing], wanted: int, available: int) -> None:
    if available < wanted:
        click.echo(f"There are only {available} instances, fewer than --instances {wanted}.")
    n_short = sum(len(timing.seconds) < available for timing in timings)
    if n_short:
        click.echo(f"{n_short} points ran out of time before their last instance: raise --budget.")


def _prepare(out: Path, subject: str, force: bool, *inputs: Path) -> list[Path]:
    out.mkdir(parents=True, exist_ok=True)
    paths = [out / name for name in _OUTPUTS[subject]]
    for path in paths:
        check_output(path, force, *inputs)
    return paths


def _collect(points: Iterable[Any], total: int, dropped_path: Path) -> list[Any]:
    """The points that were timed. The others are named, with the reason."""
    every = list(tqdm(points, "Timing", total, unit="point", disable=None))
    dropped = [point for point in every if isinstance(point, study.Dropped)]
    for line in tables.describe_dropped(dropped):
        click.echo(line)
    if len(dropped) == len(every):
        raise ValueError("nothing fitted in the budget; give a larger --budget or smaller --sizes")
    _write_table(dropped_path, [study.Dropped._fields, *dropped])
    return [point for point in every if not isinstance(point, study.Dropped)]


def _report_predictions(points: list[prediction.Prediction], table: Path, plot: Path) -> None:
    rows = ([f"{cell:.4g}" if isinstance(cell, float) else cell for cell in row] for row in points)
    _write_table(table, [prediction.Prediction._fields, *rows])
    for last in {(point.variant, point.path): point for point in points}.values():
        click.echo(
            f"{last.variant:<7} {last.path:<8}{1e3 * last.seconds_per_row:10.3f} ms a row at K = "
            f"{last.n_labels}"
        )
    _finish(plot.parent, {plot: lambda: draw_predictions(points)})


def _write_table(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with atomic_write(path, "w") as stream:
        write_csv(stream, rows)


def _finish(out: Path, plots: dict[Path, Callable[[], bytes]]) -> None:
    if find_spec("matplotlib"):
        for path, draw in plots.items():
            with atomic_write(path) as stream:
                stream.write(draw())
    else:
        click.echo("No plot: install fastorder with its extra [plot].", err=True)
    click.echo(f"Results are in {out}")

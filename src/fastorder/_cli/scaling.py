"""`fastorder scaling`."""

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from .._scaling import prediction, study, tables
from .._scaling.plot import draw_predictions, draw_study
from .._scaling.published import Published, read_published
from .._solver.budget import read_time_limit
from .._utils.extras import import_extra
from .._utils.files import atomic_write, write_csv
from .._variants import VARIANTS, check_label_limit, check_pair_limit
from ._options import FILE, check_output, force_option, time_limit_option, variants_option
from ._proba_files import read_proba

_TABLES = {
    "scaling.csv": tables.summary_rows,
    "instances.csv": tables.instance_rows,
    "exponents.csv": tables.exponent_rows,
}
_OUTPUTS = {
    "search": (*_TABLES, "scaling.png", "dropped.csv"),
    "prediction": ("prediction.csv", "prediction.png", "prediction-dropped.csv"),
}


def _parse_sizes(context: click.Context, option: click.Parameter, text: str) -> list[int]:
    return [click.INT(size, option, context) for size in text.split(",") if size.strip()]


@click.command()
@click.argument("corpus", type=FILE, required=False)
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
    help="May be repeated.  [default: all that are installed]",
)
@click.option("--instances", type=click.IntRange(1), default=300, show_default=True)
@click.option("--noise", type=float, help="The generator's label noise, from 0 to 0.5.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--budget", default=120.0, show_default=True, help="Seconds for the whole study.")
@time_limit_option
@click.option("--published", type=FILE, help="The authors' runtime.csv, to draw as a reference.")
@force_option
def command(
    corpus: Path | None,
    subject: str,
    out: Path,
    sizes: list[int],
    variants: list[str],
    solvers: tuple[str, ...],
    instances: int,
    noise: float | None,
    seed: int,
    budget: float,
    time_limit: float,
    published: Path | None,
    force: bool,
) -> None:
    """Time the solvers against K, on label subsets of CORPUS (.npy, .npz) or on generated data."""
    read_time_limit(time_limit)
    if not budget > 0:
        raise ValueError(f"--budget must be positive seconds; got {budget}")
    variants = variants or list(VARIANTS)
    if subject == "prediction":
        if corpus or solvers or published or noise is not None:
            raise ValueError("CORPUS, --solver, --noise and --published are for --study search")
        sizes = study.choose_sizes(sizes or prediction.DEFAULT_SIZES, None)
        check_label_limit(sizes[-1])
        table, plot, dropped = _prepare(out, subject, force)
        points = prediction.run_prediction_study(
            sizes, variants, instances, seed, budget, time_limit
        )
        _report_predictions(_collect(points, 2 * len(sizes) * len(variants), dropped), table, plot)
        return

    if corpus and noise is not None:
        raise ValueError("--noise is for the generator; a corpus has its noise already")
    if not set(solvers) <= set(study.installed_solvers()):
        import_extra("preorder4mlc", "compat")
    if corpus:
        source, corpus_labels = study.corpus_instances(read_proba(corpus), instances, seed)
    else:
        source, corpus_labels = study.generated_instances(instances, noise or 0.0, seed), None
    sizes = study.choose_sizes(sizes, corpus_labels)
    check_pair_limit(sizes[-1], way_out="--study prediction takes more")
    reference = read_published(published) if published else {}
    *_, plot, dropped = _prepare(out, subject, force, *filter(None, (corpus, published)))
    chosen = list(dict.fromkeys(solvers)) or study.installed_solvers()
    timings = study.run_study(source, sizes, variants, chosen, budget, time_limit)
    total = len(sizes) * len(variants) * len(chosen)
    _report_timings(_collect(timings, total, dropped), reference, plot)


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


def _report_timings(timings: list[study.Timing], reference: Published, plot: Path) -> None:
    for name, make_rows in _TABLES.items():
        _write_table(plot.with_name(name), make_rows(timings))
    for line in tables.describe_curves(timings):
        click.echo(line)
    _finish(plot, lambda: draw_study(timings, reference))


def _report_predictions(points: list[prediction.Prediction], table: Path, plot: Path) -> None:
    rows = ([f"{cell:.4g}" if isinstance(cell, float) else cell for cell in row] for row in points)
    _write_table(table, [prediction.Prediction._fields, *rows])
    for last in {(point.variant, point.path): point for point in points}.values():
        click.echo(
            f"{last.variant:<7} {last.path:<8}{1e3 * last.seconds_per_row:10.3f} ms a row at K = "
            f"{last.n_labels}"
        )
    _finish(plot, lambda: draw_predictions(points))


def _write_table(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with atomic_write(path, "w") as stream:
        write_csv(stream, rows)


def _finish(plot: Path, draw: Callable[[], bytes]) -> None:
    if find_spec("matplotlib"):
        with atomic_write(plot) as stream:
            stream.write(draw())
    else:
        click.echo("No plot: install fastorder with its extra [plot].", err=True)
    click.echo(f"Results are in {plot.parent}")

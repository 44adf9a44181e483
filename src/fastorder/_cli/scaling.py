"""`fastorder scaling`."""

from importlib.util import find_spec
from pathlib import Path

import click
from tqdm import tqdm

from .._scaling import study, tables
from .._scaling.plot import draw_study
from .._scaling.published import read_published
from .._solver.task import read_time_limit
from .._utils.extras import import_extra
from .._utils.files import atomic_write, write_csv
from .._variants import VARIANTS
from ._options import FILE, check_output, force_option, time_limit_option, variants_option
from ._proba_files import read_proba

_TABLES = {
    "scaling.csv": tables.summary_rows,
    "instances.csv": tables.instance_rows,
    "exponents.csv": tables.exponent_rows,
}
_PLOT = "scaling.png"


def _parse_sizes(context: click.Context, option: click.Parameter, text: str) -> list[int]:
    return [click.INT(size, option, context) for size in text.split(",") if size.strip()]


@click.command()
@click.argument("corpus", type=FILE, required=False)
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
    if corpus and noise is not None:
        raise ValueError("--noise is for the generator; a corpus has its noise already")
    if not set(solvers) <= set(study.installed_solvers()):
        import_extra("preorder4mlc", "compat")
    if corpus:
        source, corpus_labels = study.corpus_instances(read_proba(corpus), instances, seed)
    else:
        source, corpus_labels = study.generated_instances(instances, noise or 0.0, seed), None
    sizes = study.choose_sizes(sizes, corpus_labels)
    reference = read_published(published) if published else {}
    out.mkdir(parents=True, exist_ok=True)
    for name in (*_TABLES, _PLOT):
        check_output(out / name, force, *filter(None, (corpus, published)))

    variants = variants or list(VARIANTS)
    chosen = list(dict.fromkeys(solvers)) or study.installed_solvers()
    points = study.run_study(source, sizes, variants, chosen, budget, time_limit)
    total = len(sizes) * len(variants) * len(chosen)
    timings = list(filter(None, tqdm(points, "Timing", total, unit="point", disable=None)))
    if not timings:
        raise ValueError("nothing fitted in the budget; give a larger --budget or smaller --sizes")

    for name, make_rows in _TABLES.items():
        with atomic_write(out / name, "w") as stream:
            write_csv(stream, make_rows(timings))
    for (variant, solver), curve in tables.group_curves(timings).items():
        exponent, last = tables.fit_exponent(curve), curve[-1]
        click.echo(
            f"{variant:<7} {solver:<19}{1e3 * last.seconds.mean():10.3f} ms at K = "
            f"{last.n_labels:<5}{'' if exponent is None else f'~ K^{exponent:.1f}'}"
        )
    if find_spec("matplotlib"):
        with atomic_write(out / _PLOT) as stream:
            stream.write(draw_study(timings, reference))
    else:
        click.echo("No plot: install fastorder with its extra [plot].", err=True)
    click.echo(f"Results are in {out}")

"""`fastorder solve`."""

import sys
import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from .._orders import Orders
from .._solver import solve
from .._solver.api import METHODS
from .._utils.files import atomic_write
from .._variants import ALL_VARIANTS, ORDER_RULES, VARIANTS
from ._options import FILE, check_output, force_option, jobs_option, time_limit_option
from ._proba_files import read_proba


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--variant",
    "variants",
    type=click.Choice(list(ALL_VARIANTS), case_sensitive=False),
    metavar="NAME",
    multiple=True,
    callback=lambda context, option, names: list(dict.fromkeys(names)),
    help=f"One of {', '.join(ALL_VARIANTS)}. May be repeated.  [default: the paper's eight]",
)
@click.option("--method", type=click.Choice(METHODS), default=METHODS[0], show_default=True)
@time_limit_option
@click.option("--total-time-limit", type=float, help="Seconds for all instances of a variant.")
@jobs_option
@click.option(
    "--output",
    "-o",
    type=FILE,
    help="A .npz file for one variant's orders, by default PR-H's.",
)
@click.option("--rule", type=click.Choice(ORDER_RULES), default=ORDER_RULES[0], show_default=True)
@force_option
def command(
    file: Path, variants: list[str], output: Path | None, rule: str, force: bool, **options: Any
) -> None:
    """Find optimal orders for the pair probabilities in a .npy file, or `proba` in a .npz file."""
    if output:
        if len(variants) > 1:
            raise ValueError("--output holds one variant; choose one with --variant")
        check_output(output, force, file)
    proba = read_proba(file)
    for name in variants or (["PR-H"] if output else VARIANTS):
        start = time.perf_counter()
        orders = solve(proba, **vars(ALL_VARIANTS[name]), progress=sys.stderr.isatty(), **options)
        click.echo(f"{name}: {_summarise(orders, time.perf_counter() - start)}")
    if output:
        with atomic_write(output) as stream:
            np.savez_compressed(
                stream,
                states=orders.states,
                objective=orders.objective,
                bound=orders.bound,
                optimal=orders.optimal,
                labels=orders.to_labels(rule),
                partial_labels=orders.to_partial_labels(),
            )


def _summarise(orders: Orders, seconds: float) -> str:
    summary = f"{orders.optimal.sum()} of {len(orders)} proven optimal, K = {orders.n_labels}"
    if len(orders):
        summary += f", {1e3 * seconds / len(orders):.3g} ms per instance"
        summary += f", mean objective {orders.objective.mean():.6f}"
    if not orders.optimal.all():
        summary += f", largest gap {(orders.bound - orders.objective).max():.3g}"
    return summary

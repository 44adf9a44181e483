"""The options of the commands that fit models."""

import re
import sys
from collections.abc import Callable
from typing import Any

import click

from .._learners.registry import LEARNERS
from .._plan import PER
from ._options import FILE, Command, jobs_option, params_option


def _parse_noise(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    parts = [part.strip().lower() for part in re.split("[:,]", text)]
    try:
        rates = [part if part == "auto" else float(part) for part in parts]
    except ValueError:
        rates = []
    most = 0.5 if len(rates) == 1 else 1
    are_shares = all(isinstance(rate, str) or 0 <= rate < most for rate in rates)
    if len(rates) not in (1, 2) or not are_shares:
        raise click.BadParameter(
            f"{text!r} is not auto, a share below 0.5 such as 0.1, or a pair of shares below 1 "
            "such as 0:0.6 or 0:auto"
        )
    return rates[0] if len(rates) == 1 else tuple(rates)


noise_option = click.option(
    "--noise",
    metavar="RATE|SPURIOUS:MISSING",
    callback=_parse_noise,
    help="The share of the labels that were flipped; or the share of true 0s given as 1, and that "
    "of true 1s given as 0. auto estimates a share: 0:auto is for tags left out.",
)


def describe_noise(noise: Any, style: str) -> str:
    """A rate, or a pair of rates as --noise takes it."""
    rates = noise if isinstance(noise, tuple | list) else [noise]
    return ":".join(format(rate, style) for rate in rates)


def is_estimated(noise: Any) -> bool:
    return "auto" in (noise if isinstance(noise, tuple | list) else [noise])


per_option = click.option(
    "--per",
    type=click.Choice(PER),
    default="pair",
    show_default=True,
    help="Fit a model for each pair of labels, or only one for each label.",
)


hierarchy_option = click.option(
    "--hierarchy",
    type=FILE,
    help="A table of child and parent. A label then implies its parents.",
)

empty_option = click.option(
    "--no-empty",
    "allow_empty",
    is_flag=True,
    flag_value=False,
    default=True,
    help="Every row has a label.",
)


def learner_options(default: str) -> Callable[[Command], Command]:
    """Add the options for `take_learner`. `default` only describes the default learner."""
    learner = click.option(
        "--learner",
        type=click.Choice(list(LEARNERS)),
        help=f"What gives the probabilities.  [default: {default}]",
    )
    trees = click.option(
        "--trees",
        type=click.IntRange(1, 100_000),
        help="Trees in each forest, or rounds of LightGBM.  [default: 100]",
    )
    seed = click.option(
        "--seed",
        type=click.IntRange(0, 2**31 - 1),
        default=0,
        show_default=True,
        help="The models' random seed.",
    )
    return lambda command: learner(trees(params_option(seed(jobs_option(command)))))


def take_learner(options: dict[str, Any]) -> dict[str, Any]:
    """Remove these options from `options`, and give the estimator's arguments for them."""
    learner, trees, params = (options.pop(name) for name in ("learner", "trees", "params"))
    if learner is None and options["text"] is not None:
        learner = "auto"
    if trees and learner and "n_estimators" not in LEARNERS[learner][1]().get_params():
        raise ValueError(f"--learner {learner} has no trees; omit --trees")
    if trees and params.setdefault("n_estimators", trees) != trees:
        raise ValueError("--trees and --param n_estimators disagree; give one of them")
    return {
        **({"estimator": learner} if learner else {}),
        "estimator_params": params or None,
        "random_state": options.pop("seed"),
        "n_jobs": options.pop("n_jobs"),
        "verbose": sys.stderr.isatty(),
    }

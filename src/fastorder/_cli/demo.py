"""`fastorder demo`."""

import time
from typing import Any

import click
import numpy as np
from sklearn.model_selection import train_test_split

from .. import metrics
from .._estimators import OrderClassifier
from .._solver import solve
from ._digits import SEGMENTS, load_segments

_NOISE = 0.3


@click.command()
def command() -> None:
    """Fit, predict and abstain on handwritten digits, labelled with seven-segment displays."""
    X_train, X_test, Y_train, Y_test = train_test_split(*load_segments(), random_state=0)
    click.echo(f"{len(X_train)} training and {len(X_test)} test images of digits")
    click.echo(f"Labels: {', '.join(SEGMENTS)}\n")
    for order in ("preorder", "partial"):
        model = OrderClassifier(order=order, random_state=0).fit(X_train, Y_train)
        proba = model.predict_pair_proba(X_test)
        start = time.perf_counter()
        orders = solve(proba, order=order)
        microseconds = 1e6 * (time.perf_counter() - start) / len(orders)
        click.echo(
            f"{order}: {orders.optimal.sum()} of {len(orders)} orders proven optimal, "
            f"{microseconds:.1f} microseconds each"
        )
        predictions = {"predict": model.predict(X_test), "abstain": model.predict_partial(X_test)}
        for name, Y in predictions.items():
            click.echo(
                f"  {name}: F1 {metrics.f_score(Y_test, Y):.3f}, "
                f"Hamming accuracy {metrics.hamming_accuracy(Y_test, Y):.3f}, "
                f"{metrics.abstained_cells(Y_test, Y):.1%} of labels left open"
            )
    show_noise(X_train, X_test, Y_train, Y_test)


def show_noise(X_train: Any, X_test: Any, Y_train: Any, Y_test: Any) -> None:
    """The default model and the corrected one, after flipping training labels."""
    Y_noisy = Y_train ^ (np.random.default_rng(0).random(Y_train.shape) < _NOISE)
    default = OrderClassifier(random_state=0).fit(X_train, Y_noisy)
    corrected = OrderClassifier(noise="auto", rule="f1", random_state=0).fit(X_train, Y_noisy)
    click.echo(
        f"\n{_NOISE:.0%} of the training labels flipped, estimated as {corrected.noise_:.1%}"
    )
    click.echo(f"{'F1':>34}{'Hamming accuracy':>18}{'left open':>11}")
    for name, Y in (
        ("default", default.predict(X_test)),
        ('noise="auto", rule="f1"', corrected.predict(X_test)),
        ('noise="auto", cost=0.1', corrected.predict_partial(X_test, cost=0.1)),
    ):
        click.echo(
            f"  {name:25}{metrics.f_score(Y_test, Y):7.3f}"
            f"{metrics.hamming_accuracy(Y_test, Y):18.3f}{metrics.abstained_cells(Y_test, Y):11.1%}"
        )

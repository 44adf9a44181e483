"""`fastorder demo`."""

import re

from fastorder._cli._digits import load_segments
from fastorder._cli.demo import show_noise


def test_the_demo_shows_what_the_correction_gains(capsys):
    X, Y = load_segments()
    show_noise(X[:500], X[500:800], Y[:500], Y[500:800])
    default, corrected, abstaining = re.findall(r"(\d\.\d{3}) +\d\.\d{3}", capsys.readouterr().out)
    assert float(default) < float(corrected) < float(abstaining)

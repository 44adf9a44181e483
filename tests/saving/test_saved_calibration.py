"""Files of calibrated models that are inconsistent, though their checksum is right."""

import numpy as np
import pytest
from learning import make_problem, small

import fastorder
from fastorder._saving import container

X, Y, _ = make_problem(n_labels=5)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("forest", {"noise": 0.2}),
        ("joint-forest", {"noise": 0.2}),
        ("lightgbm", {"noise": 0.2, "per": "label"}),
        ("linear", {"noise": (0, 0.2)}),
        ("precomputed", {"noise": 0.2}),
    ],
)
def test_an_inconsistent_file_is_refused(name, params, tmp_path):
    small(name, **params).fit(X, Y).save(path := tmp_path / "model")
    header, arrays = container.read(path)

    def assert_refused(header, arrays):
        container.write(path, header, arrays)
        with pytest.raises(ValueError, match="cannot load"):
            fastorder.load(path)

    for key, array in arrays.items():
        # Release 0.2 wrote neither importances nor a link for LightGBM.
        # Release 0.3 kept nothing of the given scores.
        is_optional = "importances" in key or key.endswith(("labels/columns", "labels/chances"))
        if not is_optional and (name, key) != ("lightgbm", "correction/link"):
            assert_refused(header, {other: arrays[other] for other in arrays if other != key})
        if key.startswith("correction/") or key.endswith("coefficients"):
            for wrong in (array[1:], array[None], array * np.nan, np.ones(array.shape, int)):
                assert_refused(header, arrays | {key: wrong})
            if not key.endswith(("link", "score_recall", "coefficients")):  # these have any scale
                assert_refused(header, arrays | {key: array + 1e9})
    for key in header["models"]:
        assert_refused(header | {"models": header["models"] | {key: "other"}}, arrays)
    for noise in (None, 0.1, "other", [0.2], [0.2, 0.1]):
        assert_refused(header | {"params": header["params"] | {"noise": noise}}, arrays)
    for constants in ([0, -1, -1, -1, -1], [-1] * 6, [[-1]] * 5):
        assert_refused(header, arrays | {"constants": np.array(constants, np.int8)})
    if name in ("linear", "precomputed"):
        assert_refused(header | {"n_features": 4}, arrays)


@pytest.mark.parametrize("kind", ["linear", "scores", "probabilities", "classifiers", "frozen"])
def test_scores_without_their_calibration_are_refused(kind, tmp_path):
    small("linear").fit(X, Y).save(path := tmp_path / "model")
    header, arrays = container.read(path)
    bare = {key.removeprefix("scorer0/"): array for key, array in arrays.items()}
    container.write(path, header | {"models": {"labels": kind}}, bare)
    with pytest.raises(ValueError, match="cannot load"):
        fastorder.load(path)

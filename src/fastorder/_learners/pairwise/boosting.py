"""The learner "lightgbm": the paper's settings, and the check of the user's."""

from difflib import get_close_matches
from typing import Any

from .boosters import BoostedModels
from .learner import SeparateLearner


def make_lightgbm() -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(
        n_estimators=100,
        learning_rate=0.1,
        num_leaves=20,
        max_depth=6,
        colsample_bytree=0.8,
        min_child_samples=5,
        min_child_weight=1e-4,
        min_split_gain=0.01,
        is_unbalance=True,
        n_jobs=1,
        # Otherwise LightGBM times both layouts before every fit, and takes the faster.
        force_col_wise=True,
        verbose=-1,
    )


class BoostedLearner(SeparateLearner):
    """LightGBM, whose boosters are kept as packed trees."""

    kind = BoostedModels
    dtype = BoostedModels.dtype

    def __init__(self, prototype: Any, n_jobs: int | None = None, verbose: int = 0) -> None:
        # LightGBM itself ignores a name that it does not know.
        known = set(make_lightgbm().get_params())
        if others := prototype.get_params().keys() - known:
            known |= _list_parameters(min(others))
        for name in others - known:
            (closest,) = get_close_matches(name, sorted(known), n=1, cutoff=0)
            raise ValueError(f"LightGBM has no parameter {name!r}; the closest is {closest!r}")
        super().__init__(prototype, n_jobs, verbose)


def _list_parameters(wanted: str) -> set[str]:
    """All of LightGBM's names. Its public interface lists only those of `LGBMClassifier`."""
    try:
        from lightgbm.basic import _ConfigAliases

        aliases = _ConfigAliases._get_all_param_aliases()
    except (ImportError, AttributeError) as error:
        raise ValueError(
            f"this version of LightGBM does not list its parameters, so {wanted!r} cannot be "
            'checked: pass an LGBMClassifier instead of "lightgbm"'
        ) from error
    return set(aliases).union(*aliases.values())

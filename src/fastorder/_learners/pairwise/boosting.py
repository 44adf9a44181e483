"""The learner "lightgbm": the paper's settings, and the check of the user's."""

from difflib import get_close_matches
from typing import Any

from sklearn.base import BaseEstimator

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

    def __init__(
        self, prototype: BaseEstimator, n_jobs: int | None = None, verbose: int = 0
    ) -> None:
        defaults = make_lightgbm().get_params()
        params = prototype.get_params()
        for name in sorted(params.keys() - defaults.keys()):
            # LightGBM prefers its main names, so one of our defaults could override an alias.
            for ours in _find_aliases(name, defaults) & defaults.keys():
                if params[ours] not in (defaults[ours], params[name]) and ours != "random_state":
                    raise ValueError(f"{name} and {ours} are one parameter of LightGBM: give one")
                prototype.set_params(**{ours: params[name]})
        super().__init__(prototype, n_jobs, verbose)


def _find_aliases(name: str, defaults: dict[str, Any]) -> set[str]:
    """All names of a parameter. LightGBM's public interface lists only `LGBMClassifier`'s."""
    try:
        from lightgbm.basic import _ConfigAliases

        aliases = _ConfigAliases._get_all_param_aliases()
    except (ImportError, AttributeError) as error:
        raise ValueError(
            f"this version of LightGBM does not list its parameters, so {name!r} cannot be "
            'checked: pass an LGBMClassifier instead of "lightgbm"'
        ) from error
    groups = [{main, *others} for main, others in aliases.items()]
    for group in groups:
        if name in group:
            return group
    # LightGBM itself ignores a name that it does not know.
    (closest,) = get_close_matches(name, sorted(set(defaults).union(*groups)), n=1, cutoff=0)
    raise ValueError(f"LightGBM has no parameter {name!r}; the closest is {closest!r}")

"""Switching preorder4mlc to our solver and forests, here and in worker processes, and back.

Methods are replaced on the original classes, and no name is rebound. So names imported earlier
are covered, and no object of the original's ever refers to fastorder when it is pickled.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial, wraps
from importlib import metadata
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from joblib import parallel_config, register_parallel_backend
from joblib.parallel import LokyBackend, get_active_backend

from .._utils.extras import import_extra
from . import _classifiers, _model
from ._forest import has_same_trees
from ._search import SEARCHES, run_search
from ._settings import environment, read_settings

_SEARCH_ARGUMENTS = (
    "self pairwise_probabilistic_predictions n_labels n_instances target_metric height"
)
# preorder4mlc has no hook for another solver or learner, so its methods are replaced. These are
# the parameters of the methods, and the members of the enums, that the replacements rely on.
_INTERFACE = {
    "Search_BOPreOs.__init__": _SEARCH_ARGUMENTS,
    "Search_BOPreOs.PRE_ORDER": "self",
    "Search_BOParOs.__init__": _SEARCH_ARGUMENTS,
    "Search_BOParOs.PARTIAL_ORDER": "self",
    "PredictBOPOs.predict_preference_orders": _SEARCH_ARGUMENTS,
    "PredictBOPOs.predict_proba": "self X n_labels",
    "PredictBOPOs._parallel_pairwise_predict_proba": "self X n_labels",
    "BaseClassifiers.pairwise_pre_order_classifier_fit": "self X Y",
    "BaseClassifiers.pairwise_partial_order_classifier_fit": "self X Y",
    "BaseClassifiers.pairwise_calibrated_classifier": "self X Y",
    "Estimator.get_classifier": "self",
    "Estimator.classes_": "self",
    "TargetMetric.__members__": "Hamming Subset",
    "PreferenceOrder.__members__": "PRE_ORDER PARTIAL_ORDER",
}

# What is replaced at present: the original, by class and attribute name.
_originals: dict[tuple[type, str], Any] = {}


def install() -> None:
    """Send preorder4mlc's searches and random forests to fastorder, in joblib's workers too.

    A second call does nothing. Raises ImportError, and changes nothing, if preorder4mlc is missing,
    is version 1.0.0, or has another interface than version 1.0.2.
    """
    if _originals:
        return
    for (owner, name), replacement in _plan_replacements().items():
        _originals[owner, name] = vars(owner)[name]
        setattr(owner, name, replacement)
    register_parallel_backend("loky", _InstallingBackend)
    active, _ = get_active_backend()
    if type(active) is LokyBackend:
        # An open `parallel_config` made this one earlier. Its end also undoes the new setting.
        threads = active.inner_max_num_threads
        parallel_config("loky", inner_max_num_threads=threads, **active.backend_kwargs)


def uninstall() -> None:
    """Undo `install`, if it was called."""
    if _originals:
        register_parallel_backend("loky", LokyBackend)
    while _originals:
        (owner, name), original = _originals.popitem()
        setattr(owner, name, original)


@contextmanager
def backend() -> Iterator[None]:
    """Have the backend installed within a `with` block, and afterwards as it was before."""
    was_installed = bool(_originals)
    install()
    try:
        yield
    finally:
        (install if was_installed else uninstall)()


def get_original(owner: type, name: str) -> Any:
    """The method that preorder4mlc defines, whether or not the backend is installed."""
    return _originals.get((owner, name), vars(owner)[name])


class _InstallingBackend(LokyBackend):
    """joblib's worker processes, with the backend and the caller's settings around each task."""

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
        if _originals:  # a `parallel_config` keeps this object after `uninstall`
            func = partial(_run_with_backend, func, read_settings())
        return super().submit(func, callback)


class _PortableMethod:
    """A method that still runs our function after it is sent to another process.

    An ordinary bound method is pickled by name, and there the name means the original. If `reads`
    names the only attribute that the function needs, the rest of the object is not sent.
    """

    def __init__(self, function: Callable[..., Any], reads: str | None = None) -> None:
        self.function = function
        self.reads = reads

    def __get__(self, instance: Any, owner: type | None = None) -> Callable[..., Any]:
        if instance is None:
            return self.function
        if self.reads:
            instance = SimpleNamespace(**{self.reads: getattr(instance, self.reads)})
        return partial(self.function, instance)


def _plan_replacements() -> dict[tuple[type, str], Any]:
    searches = import_extra("preorder4mlc.searching_algorithms", "compat")
    models = import_extra("preorder4mlc.inference_models", "compat")
    problem = _find_other_interface(searches, models) or _find_first_version(models)
    if problem:
        raise ImportError(
            f"the preorder4mlc at {models.__file__} is not supported: {problem}. "
            "Install preorder4mlc==1.0.2"
        )
    wrappers: dict[tuple[type, str], Callable[..., Any]] = {
        (models.Estimator, "get_classifier"): _classifiers.get_classifier,
        (models.BaseClassifiers, "pairwise_pre_order_classifier_fit"): partial(
            _classifiers.fit_pairs, "preorder"
        ),
        (models.BaseClassifiers, "pairwise_partial_order_classifier_fit"): partial(
            _classifiers.fit_pairs, "partial"
        ),
        (models.BaseClassifiers, "pairwise_calibrated_classifier"): _classifiers.fit_one_by_one,
        (models.PredictBOPOs, "_parallel_pairwise_predict_proba"): _classifiers.predict_pairs,
    }
    return {
        **{
            (getattr(searches, class_name), name): _PortableMethod(partial(run_search, order))
            for order, (class_name, name) in SEARCHES.items()
        },
        (models.PredictBOPOs, "predict_preference_orders"): _PortableMethod(
            _model.predict_preference_orders, reads="preference_order"
        ),
        (models.PredictBOPOs, "predict_proba"): _PortableMethod(_model.predict_proba),
        **{
            (owner, name): _wrap(vars(owner)[name], wrapper)
            for (owner, name), wrapper in wrappers.items()
            if has_same_trees()
        },
    }


def _wrap(original: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    return method


def _run_with_backend(task: Callable[[], Any], settings: Mapping[str, str | None]) -> Any:
    """Run a task in a loky worker. Workers are reused, so nothing may outlast the task."""
    with environment(settings), backend():
        return task()


def _find_other_interface(searches: ModuleType, models: ModuleType) -> str | None:
    found = {**vars(searches), **vars(models)}
    for path, expected in _INTERFACE.items():
        owner, _, name = path.partition(".")
        part = getattr(found.get(owner), name, None)
        if part is None:
            return f"it has no {path}"
        names = " ".join(inspect.signature(part).parameters if callable(part) else part)
        if names != expected:
            return f"its {path} has ({names}), not ({expected})"
    return None


def _find_first_version(models: ModuleType) -> str | None:
    """A checkout has no version to read, so `predict_proba` is also tried, on no pairs."""
    model = object.__new__(models.PredictBOPOs)  # the constructor logs
    model.preference_order, model.pairwise_classifier = models.PreferenceOrder.PRE_ORDER, {}
    with parallel_config("sequential"):
        proba = model.predict_proba(np.zeros((1, 1)), 1)
    if not isinstance(proba, np.ndarray):
        return f"its predict_proba returns a {type(proba).__name__}, as in 1.0.0, and not an array"
    home = str(Path(str(models.__file__)).parents[1])
    versions = [found.version for found in metadata.distributions(name="preorder4mlc", path=[home])]
    return "it is version 1.0.0" if "1.0.0" in versions else None

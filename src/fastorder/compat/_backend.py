"""Switching preorder4mlc to our solver, here and in worker processes, and back.

Methods are replaced on the original classes, and no name is rebound. So names imported earlier
are covered, and no object of the original's ever refers to fastorder when it is pickled.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

from .._utils.extras import import_extra
from . import _model
from ._search import SEARCHES, run_search
from ._settings import environment, read_settings

_SEARCH_ARGUMENTS = (
    "self pairwise_probabilistic_predictions n_labels n_instances target_metric height"
)
# The parameters of the methods, and the members of the enums, that the replacements rely on.
_INTERFACE = {
    "Search_BOPreOs.__init__": _SEARCH_ARGUMENTS,
    "Search_BOPreOs.PRE_ORDER": "self",
    "Search_BOParOs.__init__": _SEARCH_ARGUMENTS,
    "Search_BOParOs.PARTIAL_ORDER": "self",
    "PredictBOPOs.predict_preference_orders": _SEARCH_ARGUMENTS,
    "PredictBOPOs.predict_proba": "self X n_labels",
    "PredictBOPOs._parallel_pairwise_predict_proba": "self X n_labels",
    "Estimator.classes_": "self",
    "TargetMetric.__members__": "Hamming Subset",
    "PreferenceOrder.__members__": "PRE_ORDER PARTIAL_ORDER",
}

# What is replaced at present: the original, by class and attribute name.
_originals: dict[tuple[type, str], Any] = {}


def install() -> None:
    """Send preorder4mlc's searches to fastorder's solver, in joblib's workers too.

    A second call does nothing. Raises ImportError, and changes nothing, if preorder4mlc is missing
    or has another interface than version 1.0.2.
    """
    if _originals:
        return
    for (owner, name), replacement in _plan_replacements().items():
        _originals[owner, name] = vars(owner)[name]
        setattr(owner, name, replacement)


def uninstall() -> None:
    """Undo `install`, if it was called."""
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
    _check_interface(searches, models)
    from joblib.parallel import LokyBackend

    submit = LokyBackend.submit

    def submit_with_backend(self: Any, func: Callable[[], Any], callback: Any = None) -> Any:
        return submit(self, partial(_run_with_backend, func, read_settings()), callback)

    return {
        **{
            (getattr(searches, class_name), name): _PortableMethod(partial(run_search, order))
            for order, (class_name, name) in SEARCHES.items()
        },
        (models.PredictBOPOs, "predict_preference_orders"): _PortableMethod(
            _model.predict_preference_orders, reads="preference_order"
        ),
        (models.PredictBOPOs, "predict_proba"): _PortableMethod(_model.predict_proba),
        (LokyBackend, "submit"): submit_with_backend,
    }


def _run_with_backend(task: Callable[[], Any], settings: Mapping[str, str | None]) -> Any:
    """Run a task in a loky worker. Workers are reused, so nothing may outlast the task."""
    with environment(settings), backend():
        return task()


def _check_interface(searches: ModuleType, models: ModuleType) -> None:
    found = {**vars(searches), **vars(models)}
    for path, expected in _INTERFACE.items():
        owner, _, name = path.partition(".")
        part = getattr(found.get(owner), name, None)
        if part is None:
            problem = f"it has no {path}"
        else:
            names = " ".join(inspect.signature(part).parameters if callable(part) else part)
            if names == expected:
                continue
            problem = f"its {path} has ({names}), not ({expected})"
        raise ImportError(
            f"the preorder4mlc at {models.__file__} is not supported: {problem}. "
            "Install preorder4mlc==1.0.2"
        )

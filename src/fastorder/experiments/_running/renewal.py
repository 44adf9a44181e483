"""Setting aside the results that a call's models would not give, so that two kinds never mix."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from ..._decisions import RULES
from ..._utils.warn import warn_caller
from ..._variants import VARIANTS
from .catalogue import METHODS, ON_REQUEST
from .data import Data
from .folder import Folder
from .manifest import MANIFEST
from .models import Models
from .noise import list_rates
from .settings import Settings
from .tasks import Task

_TABLES = ("scores.csv", "summary.csv")
# How our estimators that may calibrate begin, in the description of a user's method.
_CALIBRATING = ("OrderClassifier(", "BinaryRelevance(", "CalibratedLabelRanking(")


def renew(folder: Folder, wanted: Settings, models: Models, data: Mapping[str, Data]) -> Settings:
    """The folder's settings, once it has no result that those of `wanted` must not join.

    The results of code or weights that the user has changed go at once. Those of an earlier
    fastorder stay, and are scored as they are, until more of their kind are to run.
    """
    settings = folder.settings
    tasks = settings.tasks(folder.scope)
    built_in = {task for task, methods in tasks.items() if methods[0] in METHODS}
    outdated: set[Task] = set()
    causes = []

    if wanted.methods and settings.learner_digest != wanted.learner_digest:
        outdated |= built_in
        causes.append("other code or weights in its learner")
        settings = replace(settings, learner_digest=wanted.learner_digest)
    for name, digest in wanted.estimator_digests.items():
        if settings.estimator_digests[name] != digest:
            outdated |= {task for task, methods in tasks.items() if name in methods}
            causes.append(f"other code or weights in {name}")
    digests = settings.estimator_digests | wanted.estimator_digests
    settings = replace(settings, estimator_digests=digests)

    revised: set[Task] = set()
    if settings.learner_revision != wanted.learner_revision:
        revised |= built_in
    if settings.calibration_revision != wanted.calibration_revision:
        for task, methods in tasks.items():
            if _may_calibrate(task, methods, settings, models, data):
                revised.add(task)
    to_run = outdated.union(folder.missing(wanted.scope(data)))
    if revised & to_run:
        outdated |= revised
        causes.append("a version of fastorder that gave other models")
        settings = replace(
            settings,
            learner_revision=wanted.learner_revision,
            calibration_revision=wanted.calibration_revision,
        )
    _set_aside(folder, outdated, causes)
    return settings


def _may_calibrate(
    task: Task, methods: list[str], settings: Settings, models: Models, data: Mapping[str, Data]
) -> bool:
    method = methods[0]
    if method in settings.estimators:
        return any(start in settings.estimators[method] for start in _CALIBRATING)
    if method in ON_REQUEST or models.always_calibrates:
        return True
    if method in VARIANTS and RULES[settings.rule].needs_calibration:
        return True
    # Unknown cells calibrate, and a data set that this call leaves out may have some.
    _, _, hidden = list_rates(task.noise)
    return hidden > 0 or task.dataset not in data or data[task.dataset].has_unknown


def _set_aside(folder: Folder, tasks: set[Task], causes: list[str]) -> None:
    """Copy the experiment into a folder of its own, and delete these tasks' results here."""
    stored = [task for task in tasks if folder.files(task)]
    if not stored:
        return
    keys = {key for task in stored for key in folder.find(task)}
    methods = [method for method in folder.scope.methods if folder.settings.key(method) in keys]
    places = (folder.path / f"revision{number}" for number in count(1))
    aside = next(place for place in places if not place.exists())
    shutil.copytree(folder.path / "predictions", aside / "predictions")
    shutil.copyfile(folder.path / MANIFEST, aside / MANIFEST)
    for table in _TABLES:
        if (folder.path / table).exists():
            (folder.path / table).replace(aside / table)
    for task in stored:
        # A task's later files are found only through its earlier ones.
        for file in reversed(folder.files(task)):
            file.unlink()
    warn_caller(
        f"{folder.path} may have been begun with {' and '.join(causes)}. So that old and new "
        f"results are not mixed, the stored tasks of {', '.join(methods)} are to run again. "
        f"The experiment as it was is kept in {aside}"
    )

"""Taking up an experiment: what a call may add to it, and what it may not change."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .catalogue import uses_recall
from .data import Data
from .folder import Folder
from .manifest import MANIFEST, Manifest, installed_versions
from .models import Models
from .renewal import renew
from .settings import Settings
from .tasks import Scope

_MAY_GROW = ("methods", "noise", "estimators")
_MAY_BE_RENEWED = (
    "one_model",
    "learner_revision",
    "calibration_revision",
    "learner_digest",
    "estimator_digests",
)


def take_up(path: Path, settings: Settings, models: Models, data: Mapping[str, Data]) -> Folder:
    """Begin the experiment, or add it to the one in a folder that the caller has locked."""
    wanted = Manifest(settings, {name: data[name].describe() for name in sorted(data)})
    stored = Folder.open(path) if (path / MANIFEST).exists() else None
    # Without results there is nothing to lose, as after a parameter that the learner refused.
    if stored and (stored.has_predictions() or any(path.glob("*.csv"))):
        begun = _find_begun(stored)
        _check_same(stored, wanted, begun)
        grown = _join(stored.manifest, wanted, begun)
        grown = replace(grown, settings=renew(Folder(path, grown), settings, models, data))
        if (grown.settings, grown.datasets) == (stored.settings, stored.manifest.datasets):
            return stored
        if stored.has_predictions():
            grown.write(path)
            return Folder(path, grown)
    folder = Folder(path, wanted)
    folder.record_versions(installed_versions())
    return folder


def _find_begun(folder: Folder) -> Scope:
    """The data sets, methods and noise levels that have any result."""
    missing = folder.missing(folder.scope)
    done = {
        (task.dataset, method, task.noise)
        for task, methods in folder.settings.tasks(folder.scope).items()
        for method in methods
        if method not in missing.get(task, ())
    }
    return Scope(*(tuple(set(axis)) for axis in zip(*done, strict=True))) if done else folder.scope


def _check_same(stored: Folder, wanted: Manifest, begun: Scope) -> None:
    old, new = asdict(stored.settings), asdict(wanted.settings)
    if not (uses_recall(begun.methods) and uses_recall(wanted.settings.methods)):
        del old["recall"]
    changes = [
        f"{name} {_show(old[name])}, not {_show(new[name])}"
        for name in old
        if old[name] != new[name] and name not in (*_MAY_GROW, *_MAY_BE_RENEWED)
    ]
    changes += [
        f"{name} = {old['estimators'][name]}, not {text}"
        for name, text in new["estimators"].items()
        if name in begun.methods and text != old["estimators"][name]
    ]
    changes += [
        f"other features or labels in {name}"
        for name, entry in wanted.datasets.items()
        if name in begun.datasets and entry != stored.manifest.datasets[name]
    ]
    if not stored.has_predictions() and stored.scope != wanted.settings.scope(wanted.datasets):
        changes.append("scores that would be lost, as their predictions are gone")
    if changes:
        raise ValueError(
            f"{stored.path} holds another experiment ({'; '.join(changes)}): only methods, data "
            "sets and noise levels can be added, so repeat its settings or choose another folder"
        )


def _join(stored: Manifest, wanted: Manifest, begun: Scope) -> Manifest:
    """All that has results, and all that is wanted."""
    old, new = stored.settings, wanted.settings
    estimators = _extend(old.estimators, new.estimators, begun.methods)
    digests = old.estimator_digests | new.estimator_digests
    for name in set(old.estimators).intersection(begun.methods):
        digests[name] = old.estimator_digests[name]
    settings = replace(
        old,
        methods=(*(method for method in old.methods if method in begun.methods), *new.methods),
        recall=old.recall if uses_recall(begun.methods) else new.recall,
        noise=(*begun.noise, *new.noise),
        estimators=estimators,
        estimator_digests={name: digests[name] for name in estimators},
    )
    datasets = _extend(stored.datasets, wanted.datasets, begun.datasets)
    return Manifest(settings, datasets, stored.versions)


def _extend(old: dict[str, Any], new: dict[str, Any], begun: Collection[str]) -> dict[str, Any]:
    """Entries keep their places, which number their files, up to the last that has any."""
    kept = dict(old)
    while kept and next(reversed(kept)) not in begun:
        kept.popitem()
    return kept | new


def _show(value: Any) -> str:
    return "none" if value in (None, "") else str(value)

"""Taking up an experiment: what a call may add to it, and what must not be mixed with it."""

import shutil
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..._utils.warn import warn_caller
from .data import Data
from .folder import Folder
from .manifest import MANIFEST, Manifest, installed_versions
from .protocol import METHODS, Scope, Settings, uses_recall

_MAY_GROW = ("methods", "noise", "estimators")
_NOT_THE_USERS = ("one_model", "learner_revision", "calibrations")
_TABLES = ("scores.csv", "summary.csv")


def take_up(path: Path, settings: Settings, data: Mapping[str, Data]) -> Folder:
    """Begin the experiment, or add it to the one in a folder that the caller has locked."""
    wanted = Manifest(settings, {name: data[name].describe() for name in sorted(data)})
    stored = Folder.open(path) if (path / MANIFEST).exists() else None
    # Without results there is nothing to lose, as after a parameter that the learner refused.
    if stored and (stored.has_predictions() or any(path.glob("*.csv"))):
        begun = _find_begun(stored)
        _check_same(stored, wanted, begun)
        grown = _renew(stored, Folder(path, _join(stored.manifest, wanted, begun)), wanted)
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
        if old[name] != new[name] and name not in (*_MAY_GROW, *_NOT_THE_USERS)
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
    kept = {method: own for method, own in old.calibrations.items() if method in begun.methods}
    settings = replace(
        old,
        methods=(*(method for method in old.methods if method in begun.methods), *new.methods),
        recall=old.recall if uses_recall(begun.methods) else new.recall,
        noise=(*begun.noise, *new.noise),
        estimators=_extend(old.estimators, new.estimators, begun.methods),
        calibrations=new.calibrations | kept,
    )
    datasets = _extend(stored.datasets, wanted.datasets, begun.datasets)
    return Manifest(settings, datasets, stored.versions)


def _extend(old: dict[str, Any], new: dict[str, Any], begun: Collection[str]) -> dict[str, Any]:
    """Entries keep their places, which number their files, up to the last that has any."""
    kept = dict(old)
    while kept and next(reversed(kept)) not in begun:
        kept.popitem()
    return kept | new


def _renew(stored: Folder, grown: Folder, wanted: Manifest) -> Manifest:
    """Set aside the results that this version would not give, where more are to join them."""
    old, new = grown.settings, wanted.settings
    lacking = {name for own in grown.missing(new.scope(wanted.datasets)).values() for name in own}
    if old.learner_revision != new.learner_revision and lacking.intersection(METHODS):
        _set_aside(stored, old.methods, old.learner, f"revision{old.learner_revision}")
        renewed = replace(old, learner_revision=new.learner_revision)
        outdated = list(new.calibrations)
    else:
        renewed = old
        outdated = [m for m, n in new.calibrations.items() if old.calibrations[m] != n]
        if outdated := [method for method in outdated if method in lacking]:
            name = f"{outdated[0]}-revision{old.calibrations[outdated[0]]}"
            _set_aside(stored, outdated, "the calibration", name)
    calibrations = old.calibrations | {method: new.calibrations[method] for method in outdated}
    return replace(grown.manifest, settings=replace(renewed, calibrations=calibrations))


def _set_aside(stored: Folder, methods: Collection[str], cause: str, name: str) -> None:
    """Copy the experiment into a folder of its own, and delete these methods' results here."""
    scope = stored.scope._replace(methods=tuple(m for m in stored.scope.methods if m in methods))
    files = [file for task in stored.settings.tasks(scope) for file in stored.files(task)]
    if not files:
        return
    aside = stored.path / name
    shutil.copytree(stored.path / "predictions", aside / "predictions", dirs_exist_ok=True)
    shutil.copyfile(stored.path / MANIFEST, aside / MANIFEST)
    for table in _TABLES:
        if (stored.path / table).exists():
            (stored.path / table).replace(aside / table)
    for file in reversed(files):  # a task's later files are found only through its earlier ones
        file.unlink()
    warn_caller(
        f"{stored.path} was begun by a version of fastorder in which {cause} gave other models. So "
        f"that the two are not mixed, every task of {', '.join(scope.methods)} is run again, and "
        f"the experiment as it was is kept in {aside}"
    )


def _show(value: Any) -> str:
    return "none" if value in (None, "") else str(value)

"""Imports point downward only. docs/contributing.md gives the job of each part."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "src" / "fastorder"
# From the top. The parts of one layer may import each other, though not in a circle.
LAYERS = [
    ["__main__"],
    ["_cli"],
    ["experiments"],
    ["_scaling", "compat"],
    ["_estimators", "baselines", "_estimator"],
    ["_plan", "_features"],
    ["_decisions"],
    ["_calibration"],
    ["_learners"],
    ["_solver"],
    ["datasets", "metrics", "_saving", "_legacy", "_plot"],
    ["_orders", "_variants", "_labels", "_ranks", "_missing", "_texts", "_hierarchy"],
    ["_utils"],
    ["_ext"],
]
DEPTHS = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
SOURCES = [path for suffix in ("py", "pyx", "pxd") for path in PACKAGE.rglob(f"*.{suffix}")]


def find_part(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def find_imported_parts(text, package):
    """Those that a module of `package` imports, wherever the statement stands."""
    statements = re.findall(
        r"^ *(from \S+ c?import (?:\([^)]*\)|.*)|c?import fastorder.*)", text, re.M
    )
    for statement in statements:
        [node] = ast.parse(statement.replace("cimport ", "import ")).body
        prefix = ""
        if isinstance(node, ast.ImportFrom):
            prefix = resolve_name("." * node.level + (node.module or ""), package) + "."
        for alias in node.names:
            root, _, rest = (prefix + alias.name).partition(".")
            if root == "fastorder" and rest and rest != "__version__":
                yield rest.partition(".")[0]


@pytest.fixture(scope="module")
def imports():
    """Each file with each other part that it imports."""
    return {
        (path, part)
        for path in SOURCES
        if find_part(path) != "__init__"
        for package in [".".join(path.parent.relative_to(PACKAGE.parent).parts)]
        for part in find_imported_parts(path.read_text("utf-8"), package)
        if part != find_part(path)
    }


def test_every_part_has_a_layer():
    assert set(map(find_part, SOURCES)) == {"__init__", *DEPTHS}


def test_no_import_points_upward(imports):
    # A name that is no part comes from `__init__`, which stands above them all.
    upward = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path, part in imports
        if DEPTHS.get(part, -1) < DEPTHS[find_part(path)]
    ]
    assert sorted(upward) == []


def test_no_imports_form_a_circle(imports):
    sorter = TopologicalSorter()
    for path, part in imports:
        sorter.add(find_part(path), part)
    sorter.prepare()  # raises CycleError


def test_every_form_of_import_is_seen():
    text = (
        "import numpy, os\nimport fastorder.a\nfrom .. import __version__, b\nfrom . import own\n"
        "from ..c.deep cimport (\n    x,\n    y,\n)\ndef late():\n    from fastorder.d import z\n"
    )
    assert set(find_imported_parts(text, "fastorder.here")) == {"a", "b", "c", "d", "here"}

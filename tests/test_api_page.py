"""docs/api.md lists exactly the public names, each with the arguments that it takes."""

import inspect
import re
from pathlib import Path

import fastorder

DOCS = Path(__file__).parent.parent / "docs"
MODULES = {
    name: module for name in dir(fastorder) if inspect.ismodule(module := getattr(fastorder, name))
}
# Their classes copy an interface that is documented elsewhere, so the page leaves out the members.
BORROWED = ("baselines.", "compat.")
FROM_SKLEARN = re.compile(r"[gs]et_params|set_\w+_request")


def describe(name, value):
    """A name, with its call if it has one of its own."""
    if not callable(value) or (inspect.isclass(value) and issubclass(value, Warning)):
        return name
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name != "self"
    ]
    return name + str(inspect.Signature(parameters)).replace("'", '"').replace("<factory>", "...")


def find_members(kind):
    for base in kind.__mro__:
        if base.__module__.startswith("fastorder"):
            for name in {*vars(base), *getattr(base, "__dataclass_fields__", ())}:
                if not name.startswith("_") and not FROM_SKLEARN.fullmatch(name):
                    yield name


def find_public():
    for prefix, module in [("", fastorder), *((f"{name}.", m) for name, m in MODULES.items())]:
        for name in module.__all__:
            value = getattr(module, name)
            yield describe(prefix + name, value)
            if inspect.isclass(value) and prefix not in BORROWED:
                for member in find_members(value):
                    yield describe(f"{prefix}{name}.{member}", getattr(value, member, None))


def find_listed(text):
    """The first column of each table of names. A table of parameters fills in the last `(...)`."""
    names = []
    for header, rows in re.findall(r"^\| (Name|Parameter) \|.*\n.*\n((?:\|.*\n)+)", text, re.M):
        cells = [row.split("|")[1] for row in rows.splitlines()]
        spans = re.findall(r"`(.+?)`", " ".join(cells))
        if header == "Name":
            names += spans
        else:
            call = next(name for name in names if name.endswith("(...)"))
            names[names.index(call)] = f"{call.removesuffix('...)')}{', '.join(spans)})"
    return names


def normalise(call):
    """A table of parameters groups them by meaning, and has no `*`."""
    name, _, arguments = call.partition("(")
    return name, *sorted(set(arguments.removesuffix(")").split(", ")) - {"*"})


def test_the_page_lists_the_public_names_and_their_arguments():
    text = (DOCS / "api.md").read_text(encoding="utf-8")
    tabled = set(re.findall(r"`([\w.]+)\(\.\.\.\)`", text))

    def by_key(calls):
        return {normalise(call) if call.split("(")[0] in tabled else call: call for call in calls}

    public, listed = by_key(find_public()), by_key(find_listed(text))
    missing = sorted(public[key] for key in public.keys() - listed.keys())
    outdated = sorted(listed[key] for key in listed.keys() - public.keys())
    assert not missing + outdated, "\n".join(["Add:", *missing, "Remove:", *outdated])


def test_the_full_reference_has_every_public_module():
    text = (DOCS / "docstrings.rst").read_text(encoding="utf-8")
    expected = {"fastorder", *(f"fastorder.{name}" for name in MODULES)}
    assert set(re.findall(r"automodule:: (\S+)", text)) == expected

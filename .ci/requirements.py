"""Prints what building and running the project requires, with the extras that are named.

pip can then install these without building the kernels.
"""

import argparse
import tomllib
from collections.abc import Iterator
from pathlib import Path

SETTINGS = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))
PROJECT = SETTINGS["project"]


def expand_extras(extras: list[str]) -> Iterator[str]:
    for extra in extras:
        for requirement in PROJECT["optional-dependencies"][extra]:
            name, _, own_extras = requirement.removesuffix("]").partition("[")
            if name == PROJECT["name"]:
                yield from expand_extras(own_extras.split(","))
            else:
                yield requirement


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="*")
    parser.add_argument("--oldest", action="store_true", help="pin each to its lower bound")
    arguments = parser.parse_args()
    always = SETTINGS["build-system"]["requires"] + PROJECT["dependencies"]
    for requirement in [*always, *expand_extras(arguments.extras)]:
        print(requirement.replace(">=", "==") if arguments.oldest else requirement)

"""The library's errors and warnings, as a user of the command line should read them."""

import re
import sys
from typing import Any

import click
from tqdm import tqdm

# These commands have a flag for each of the estimator's arguments that `_ARGUMENT` finds.
_MODEL_COMMANDS = ("fit", "predict", "score", "audit")
_VALUE = r"""(?:"[\w-]+"|'[\w-]+'|[0-9]+(?:\.[0-9]+)?)"""
_ARGUMENT = re.compile(
    rf"""(?:\b(estimator|per|rule|noise|cost|recall)=|(?=\({_VALUE}, "auto"\)))"""
    rf"({_VALUE}|\({_VALUE}, {_VALUE}\))"
)
_PAIR_METHODS = re.compile(r"(?<=listing all pairs; )predict_marginals.*")
_PAIR_FLAGS = "--learner joint-forest takes more, and so do --rule f1, --cost, --top and --proba"
# For the errors that an option mends which the library does not have.
_HINTS = [
    (("fit", "info"), r"[0-9]'? is not a label value", "; for ranks, give --ranks"),
    (("score",), r"\(named as a label\)", "; --labels or --label-file says where the labels are"),
    (("consensus",), "is not a rank", ", or give --items if that column names the items"),
]


def _as_flag(argument: re.Match[str]) -> str:
    name = "learner" if argument[1] == "estimator" else argument[1] or "noise"
    return f"--{name} " + re.sub(r"""["'()]""", "", argument[2]).replace(", ", ":")


def reword(context: click.Context, message: object) -> str:
    """One line, with --noise 0:auto for noise=(0, "auto")."""
    line = " ".join(str(message).split())
    for commands, pattern, hint in _HINTS:
        if context.invoked_subcommand in commands and re.search(pattern, line):
            line += hint
    if context.invoked_subcommand not in _MODEL_COMMANDS:
        return line
    return _ARGUMENT.sub(_as_flag, _PAIR_METHODS.sub(_PAIR_FLAGS, line))


def show_warning(context: click.Context, message: Warning | str, *args: Any, **kwargs: Any) -> None:
    # tqdm writes the line above a progress bar, not into it.
    tqdm.write(f"Warning: {reword(context, message)}", sys.stderr)

"""Options that several subcommands share."""

import ast
import csv
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from .._variants import VARIANTS

FILE = click.Path(dir_okay=False, path_type=Path)

_TYPED_SEPARATORS = {"space": " ", "tab": "\t", "\\t": "\t", "\\n": "\n"}
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}

Command = TypeVar("Command", bound=Callable[..., Any])


def _split_names(text: str) -> list[str]:
    try:
        cells = next(csv.reader([text], skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise click.BadParameter(f"cannot split {text!r} into names: {error}") from error
    return [cell.strip() for cell in cells]


def parse_labels(text: str | None) -> int | str | list[str] | None:
    """Turn the text of --labels into the `labels` argument of `datasets.load`."""
    if text is None:
        return None
    if re.fullmatch(r"[+-]?[0-9]+", text.strip()):
        return int(text)
    cells = _split_names(text)
    names = list(filter(None, cells))
    return names[0] if len(cells) == len(names) == 1 else names


def _parse_value(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _CONSTANTS.get(text.lower(), text)


def parse_params(settings: Iterable[str]) -> dict[str, Any]:
    """Turn each NAME=VALUE into a parameter: a Python literal, or else text."""
    params = {}
    for setting in settings:
        name, _, value = (part.strip() for part in setting.partition("="))
        if not (name and value):
            raise click.BadParameter(f"{setting!r} is not NAME=VALUE")
        if name in params:
            raise click.BadParameter(f"{name} is given twice")
        params[name] = _parse_value(value)
    return params


labels_option = click.option(
    "--labels",
    metavar="COUNT|NAMES|COLUMN",
    callback=lambda context, option, text: parse_labels(text),
    help="Where the labels are, unless the file says so: 6 (the first six columns), -6 (the last "
    "six), column names separated by commas, or the name of one column of tags.",
)


drop_option = click.option(
    "--drop",
    metavar="NAMES",
    multiple=True,
    callback=lambda context, option, texts: [
        name for text in texts for name in _split_names(text) if name
    ],
    help="Columns to leave out, separated by commas. May be repeated.",
)


encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    help="The encoding of text files, such as cp1252.  [default: UTF-8]",
)

columns_option = click.option(
    "--columns",
    metavar="NAMES",
    callback=lambda context, option, text: None if text is None else _split_names(text),
    help="The names of all columns of a file that has no header, separated by commas.",
)

text_option = click.option(
    "--text", metavar="COLUMN", help="A column of free text, whose words become features."
)

groups_option = click.option(
    "--groups",
    metavar="COLUMN",
    help="Rows with the same value here, such as a patient, are held out together. It is no "
    "feature.",
)

tag_separator_option = click.option(
    "--tag-separator",
    metavar="TEXT",
    callback=lambda context, option, text: _TYPED_SEPARATORS.get(text, text),
    help='What stands between two tags in a cell, such as "/", space or tab.',
)


def file_options(command: Command) -> Command:
    """Add the options that any file may need, with or without labels."""
    return text_option(columns_option(encoding_option(command)))


def reading_options(command: Command) -> Command:
    """Add the options that give `drop`, `tag_separator` and `xml` to `datasets.load`."""
    xml = click.option(
        "--xml", type=FILE, help="MULAN's list of the labels, if it is not found beside the data."
    )
    return drop_option(tag_separator_option(xml(command)))


label_file_option = click.option(
    "--label-file", type=FILE, help="A second file, with the labels of the same rows."
)

missing_option = click.option(
    "--missing",
    type=click.Choice(["error", "unknown"], case_sensitive=False),
    default="error",
    show_default=True,
    help="Refuse an empty label cell, or read it as unknown: neither 0 nor 1.",
)


def labelled_options(command: Command) -> Command:
    """Add the options that say how to read labelled data: arguments of `Request`."""
    return labels_option(reading_options(label_file_option(missing_option(file_options(command)))))


def data_options(command: Command) -> Command:
    """Add those, and the one that only training data needs."""
    return labelled_options(groups_option(command))


params_option = click.option(
    "--param",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    callback=lambda context, option, settings: parse_params(settings),
    help="A parameter of the learner, such as min_samples_leaf=3. May be repeated.",
)


def abstention_options(command: Command) -> Command:
    """Add `abstain`, `cost` and `recall`, which stand for `predict_partial`."""
    abstain = click.option(
        "--abstain", is_flag=True, help="Abstain on the labels that the order leaves undecided."
    )
    cost = click.option(
        "--cost",
        type=click.FloatRange(0, 0.5, min_open=True),
        help="Abstain instead where the chance of being wrong exceeds this.",
    )
    recall = click.option(
        "--recall",
        type=click.FloatRange(0, 1, min_open=True),
        help="Abstain instead, so that on average this share of a row's true labels is not given "
        "as 0.",
    )
    return abstain(cost(recall(command)))


jobs_option = click.option(
    "--jobs", "-j", "n_jobs", default=-1, show_default=True, help="Cores to use; -1 is all."
)

table_option = click.option(
    "--out",
    "-o",
    type=FILE,
    help="Write to this file instead: Parquet for .parquet, JSON Lines for .jsonl, TSV for .tsv, "
    "else CSV.",
)

ties_option = click.option(
    "--ties/--no-ties", default=True, show_default=True, help="Whether ranks may be equal."
)

unranked_option = click.option(
    "--unranked",
    type=click.Choice(["unknown", "last"]),
    default="unknown",
    show_default=True,
    help="What an empty rank says of its item: nothing, or that it is behind all ranked items.",
)

ranks_option = click.option(
    "--ranks",
    is_flag=True,
    help="The label columns hold ranks: smaller is better, and an empty cell is not ranked.",
)

force_option = click.option("--force", is_flag=True, help="Replace the output file if it exists.")


variants_option = click.option(
    "--variant",
    "variants",
    type=click.Choice(VARIANTS, case_sensitive=False),
    metavar=f"[{'|'.join(VARIANTS)}]",
    multiple=True,
    callback=lambda context, option, names: list(dict.fromkeys(names)),
    help="May be repeated.  [default: all]",
)

time_limit_option = click.option(
    "--time-limit", default=30.0, show_default=True, help="Seconds for each instance."
)


def refuse_options(reason: str, *names: str) -> None:
    """Refuse those of these options that the user gave, rather than ignore them."""
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source is click.core.ParameterSource.COMMANDLINE:
            raise ValueError(f"{'/'.join(option.opts + option.secondary_opts)} {reason}")


def check_output(output: Path, force: bool, *inputs: Path | None) -> None:
    """Refuse, before any long work, an output that cannot be written or would destroy a file."""
    if output.exists():
        if any(path and path.exists() and output.samefile(path) for path in inputs):
            raise ValueError(f"{output} is an input of this command; choose another output")
        if not force:
            raise ValueError(f"{output} exists; give --force to replace it")
    elif not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: there is no folder {output.parent}")
    folder = Path(os.path.realpath(output)).parent if output.is_symlink() else output.parent
    if not os.access(folder, os.W_OK):
        raise ValueError(f"cannot write {output}: the folder {folder} is not writable")

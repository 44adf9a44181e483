"""Options that several subcommands share."""

import csv
import os
import re
from pathlib import Path

import click

from .._variants import VARIANTS

FILE = click.Path(dir_okay=False, path_type=Path)


def parse_labels(text: str | None) -> int | str | list[str] | None:
    """Turn the text of --labels into the `labels` argument of `datasets.load`."""
    if text is None:
        return None
    if re.fullmatch(r"[+-]?[0-9]+", text.strip()):
        return int(text)
    try:
        cells = next(csv.reader([text], skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise click.BadParameter(f"cannot split {text!r} into names: {error}") from error
    names = [cell.strip() for cell in cells if cell.strip()]
    return names[0] if len(cells) == len(names) == 1 else names


labels_option = click.option(
    "--labels",
    metavar="COUNT|NAMES|COLUMN",
    callback=lambda context, option, text: parse_labels(text),
    help="Where the labels are, unless the file says so: 6 (the first six columns), -6 (the last "
    "six), column names separated by commas, or the name of one column of tags.",
)

jobs_option = click.option(
    "--jobs", "-j", "n_jobs", default=-1, show_default=True, help="Cores to use; -1 is all."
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


def check_output(output: Path, force: bool, *inputs: Path) -> None:
    """Refuse, before any long work, an output that cannot be written or would destroy a file."""
    if output.exists():
        if any(path.exists() and output.samefile(path) for path in inputs):
            raise ValueError(f"{output} is an input of this command; choose another output")
        if not force:
            raise ValueError(f"{output} exists; give --force to replace it")
    elif not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: there is no folder {output.parent}")
    if not os.access(output.parent, os.W_OK):
        raise ValueError(f"cannot write {output}: the folder {output.parent} is not writable")

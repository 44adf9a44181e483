"""Options that several subcommands share."""

import csv
import re

import click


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

"""`fastorder fetch`."""

from pathlib import Path

import click

from ..datasets._download import read_sources
from ..datasets._fetch import ENTRIES, Entry, fetch_files, find_entry


def _describe_size(entry: Entry) -> str:
    sources = read_sources()
    if entry.files[0] not in sources:
        return "by hand"
    sizes = [sources[file].size or 0 for file in entry.files]
    return f"{sum(sizes) / 1e6:.2f} MB" if all(sizes) else "unknown"


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1)
@click.option("--list", "is_list", is_flag=True, help="List the data sets, with sizes and credits.")
@click.option(
    "--data-home",
    type=click.Path(file_okay=False, path_type=Path),
    help="The cache. By default $FASTORDER_DATA, or else the system's folder for caches.",
)
def command(names: tuple[str, ...], is_list: bool, data_home: Path | None) -> None:
    """Download public data sets, and print the paths of their files."""
    if is_list == bool(names):
        raise click.UsageError("give the names of data sets, or --list")
    if is_list:
        click.echo(f"{'name':<18}{'size':>8}  credit")
        for name in sorted(ENTRIES, key=str.lower):
            click.echo(f"{name:<18}{_describe_size(ENTRIES[name]):>8}  {ENTRIES[name].credit}")
    # A misspelt name is reported before any download.
    for name in names:
        find_entry(name)
    for name in names:
        for path in fetch_files(name, data_home=data_home):
            click.echo(path)

"""`python -m fastorder.compat SCRIPT ARGS...`"""

import runpy
import sys
from pathlib import Path

import click

from ._backend import install


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("script", type=click.Path(exists=True, dir_okay=False))
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def read_arguments(script: str, args: tuple[str, ...]) -> list[str]:
    """Run the Python file SCRIPT with ARGS, and with fastorder as preorder4mlc's backend."""
    return [script, *args]


def main() -> None:
    # The script runs outside click, which would otherwise rewrite its Ctrl-C and EOFError.
    try:
        argv = read_arguments(standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    if not isinstance(argv, list):  # --help gives an exit status
        sys.exit(argv)
    sys.argv = argv
    # As under `python SCRIPT`. This comes first, as a checkout of preorder4mlc may lie there.
    if not sys.flags.safe_path:
        sys.path[0] = str(Path(argv[0]).resolve().parent)
    try:
        install()
    except ImportError as error:
        sys.exit(f"Error: {error}")
    runpy.run_path(str(Path(argv[0]).absolute()), run_name="__main__")


if __name__ == "__main__":
    main()

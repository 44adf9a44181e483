"""The `fastorder` command. Each subcommand is the `command` of the module with its name."""

import ast
import sys
import warnings
from importlib import import_module, resources
from pkgutil import iter_modules
from typing import Any

import click

from .. import __version__
from ._streams import guard_streams


def _in_one_line(message: object) -> str:
    return " ".join(str(message).split())


def _show_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
    from tqdm import tqdm  # slow to import

    # tqdm writes the line above a progress bar, not into it.
    tqdm.write(f"Warning: {_in_one_line(message)}", sys.stderr)


def _read_help(name: str) -> str | None:
    """A subcommand's docstring, without the seconds that importing its module takes."""
    module = ast.parse(resources.files(__name__).joinpath(f"{name}.py").read_bytes())
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    return ast.get_docstring(functions["command"])


class _Commands(click.Group):
    """Imports only the subcommand that runs, and reports bad input in one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in iter_modules(__path__) if module.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f".{cmd_name}", __name__).command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = [click.Command(name, help=_read_help(name)) for name in self.list_commands(ctx)]
        click.Group(commands=commands).format_commands(ctx, formatter)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        guard_streams()
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits quietly when a reader such as `head` has seen enough
        except click.UsageError as error:
            raise click.UsageError(_in_one_line(error.format_message())) from error
        except (ValueError, OSError, ImportError, MemoryError) as error:
            raise click.ClickException(_in_one_line(error) or type(error).__name__) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fastorder")
def main() -> None:
    """Multi-label classification by optimal label orders."""

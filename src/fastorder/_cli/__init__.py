"""The `fastorder` command. Each subcommand is the `command` of the module with its name."""

import warnings
from functools import partial
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from .. import __version__
from ._messages import reword, show_warning
from ._streams import guard_streams


class _Commands(click.Group):
    """Imports only the subcommand that runs, and reports bad input in one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in iter_modules(__path__) if module.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f".{cmd_name}", __name__).command

    def main(self, *args: Any, **kwargs: Any) -> Any:
        guard_streams()
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = partial(show_warning, ctx)
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits quietly when a reader such as `head` has seen enough
        except click.UsageError as error:
            raise click.UsageError(reword(ctx, error.format_message())) from error
        except (ValueError, OSError, ImportError, MemoryError) as error:
            raise click.ClickException(reword(ctx, error) or type(error).__name__) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fastorder")
def main() -> None:
    """Multi-label classification by optimal label orders."""

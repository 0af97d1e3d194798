"""The `searcharena` command. Each command's file reads flags and prints; heavy imports wait until it runs."""

import importlib
import io
import logging
import sys

import typer

from searcharena import __version__
from searcharena.core.errors import Fault, Mistake, UsageError

COMMANDS = (
    "eval",
    "run",
    "audit",
    "view",
    "compare",
    "score",
    "rescore",
    "select",
    "export",
    "index",
    "search",
    "cache",
    "ask",
    "generate",
    "serve",
    "mcp",
    "package",
)


def make_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback(invoke_without_command=True)
    def options(version: bool = typer.Option(False, "--version", help="Show the version and exit.")) -> None:
        """Environments for training and evaluating search agents. Start with: searcharena eval"""
        if version:
            print(__version__)
            raise typer.Exit

    for name in COMMANDS:
        app.command(name)(importlib.import_module(f"{__name__}.{name}").command)
    return app


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from searcharena.cli.output import note

        note(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main() -> None:
    log = logging.getLogger("searcharena")
    log.handlers, log.propagate = [_Notes()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        make_app()(prog_name="searcharena")
    except (UsageError, Mistake, Fault, OSError) as error:
        from searcharena.cli.output import note

        note(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError | Mistake) else 1)

"""The `como` command: options in, one library call, results out.

Commands import the library when they run, so that `como --help` starts at once.
"""

import gc
import logging
import os
import sys
import warnings
from typing import Annotated

import typer

from comosearch import __version__
from comosearch.cli import (
    annotate,
    collection,
    demo,
    duplicates,
    evaluation,
    finding,
    models,
    serve,
    tuning,
)
from comosearch.cli.output import say
from comosearch.cli.streams import prepare_streams
from comosearch.common.errors import ComoError
from comosearch.common.work import before_first_compile

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for commands in (
    collection,
    finding,
    demo,
    duplicates,
    serve,
    annotate,
    models,
    evaluation,
    tuning,
):
    app.add_typer(commands.app)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find photos by what they look like: similar pictures, crops and copies."""
    if version:
        print(f"como {__version__}")
        raise typer.Exit


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def _start_compiling() -> None:
    from comosearch.cli.compiling import start_helper

    start_helper()


def main() -> None:
    """Run the command line."""
    warnings.filterwarnings("ignore", module="PIL")  # Odd metadata, in pictures that load well.
    # The work is spread over our own threads, which these libraries' pools would only fight.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    prepare_streams()
    if sys.stderr.isatty():  # Someone is watching, and would wonder at a pause.
        logging.getLogger("comosearch").addHandler(_Messages())
        logging.getLogger("comosearch").setLevel(logging.INFO)
    before_first_compile.append(_start_compiling)
    gc.set_threshold(250_000)  # Imports make many objects and no garbage.
    try:
        app(windows_expand_args=False)  # It would expand `--exclude "*.gif"`; see `paths_argument`.
    except (ComoError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            say(f"{error.filename}: {error.strerror}", prefix="Error: ")
        else:
            say(error, prefix="Error: ")
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == 130:  # Ctrl-C: all is saved, so do not wait for a slow decode to end.
            say("Stopped.")
            sys.stdout.flush()
            os._exit(130)
        gc.freeze()  # Nothing is gained by collecting on the way out.
        raise

"""`como serve`."""

import typer

app = typer.Typer()

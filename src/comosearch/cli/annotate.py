"""`como annotate`."""

import typer

app = typer.Typer(name="annotate", help="Learn keywords from examples, and tag pictures.")

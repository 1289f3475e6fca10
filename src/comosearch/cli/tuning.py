"""`como tune`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from comosearch.cli.evaluation import GroundTruth, SetKind, say_unused
from comosearch.cli.options import AsJson, Force, Seed, output_option
from comosearch.cli.output import emit, progress_bar, say, say_skipped, show, table
from comosearch.common.errors import ComoError, require_extra
from comosearch.common.outputs import Output, check_outputs, is_output

app = typer.Typer()

Fitness = StrEnum("Fitness", "map words paper")
Encoding = StrEnum("Encoding", "balanced log raw")


@app.command()
def tune(
    folder: Annotated[Path, typer.Argument(help="A set that `como eval` reads, or any photos.")],
    out: Annotated[Path, output_option(help="Where to write the parameters.")],
    views: Annotated[
        bool,
        typer.Option(
            "--views",
            help="Match altered views of each photo. Labels count too if --kind or --ground-truth "
            "is given.",
        ),
    ] = False,
    kind: Annotated[
        SetKind | None, typer.Option(help="The set's layout, if its names leave a doubt.")
    ] = None,
    ground_truth: GroundTruth = None,
    fitness: Annotated[
        Fitness, typer.Option(help="Global CoMo's MAP, that of 2048 words, or the paper's proxy.")
    ] = Fitness["map"],
    encoding: Annotated[
        Encoding | None,
        typer.Option(help="What the genes are: balanced, or raw with the paper's fitness."),
    ] = None,
    generations: Annotated[int, typer.Option(min=0, help="The most generations.")] = 100,
    patience: Annotated[
        int, typer.Option(min=1, help="Stop after this many generations without a gain.")
    ] = 20,
    plot: Annotated[
        Path | None,
        output_option(help="Fitness by generation, if not beside the parameters."),
    ] = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Tune CoMo's texture classes on half of a set, and measure them on the other half.

    If it is interrupted, the same command goes on from where it stopped.
    """
    from comosearch import tuning
    from comosearch.eval import load_dataset
    from comosearch.eval.charts import CHART_FORMATS

    if plot:
        if plot.suffix[1:].lower() not in CHART_FORMATS or plot.resolve() == out.resolve():
            raise typer.BadParameter("--plot takes a file of its own: .svg, .png or .pdf.")
        require_extra("plots", "matplotlib")
    plot = plot or out.parent / f"{out.stem}.fitness.svg"
    checkpoint = Path(f"{out}.checkpoint")
    outputs = [(out, Output.PARAMETERS), (plot, Output.PICTURE), (checkpoint, Output.CHECKPOINT)]
    check_outputs(outputs, force=force)
    dataset = None
    if kind or ground_truth or not views:
        say_unused(dataset := load_dataset(kind and kind.value, folder, ground_truth))
    if is_output(checkpoint, Output.CHECKPOINT):
        say(f"There is an unfinished run to resume in {checkpoint}.")
    else:
        checkpoint.unlink(missing_ok=True)
    with progress_bar() as progress:
        result = tuning.tune(
            dataset or folder,
            views=views,
            fitness=fitness.value,
            encoding=encoding and encoding.value,
            generations=generations,
            patience=patience,
            seed=seed,
            checkpoint=checkpoint,
            progress=progress,
        )
    result.save(out)
    checkpoint.unlink()
    written = {"path": out}
    try:
        tuning.save_plot(result, plot)
        written["plot"] = plot
    except (ComoError, OSError) as error:
        say(error, prefix="There is no plot. ")
    say_skipped(result.skipped)

    if as_json:
        emit(result.summary() | {k: str(v.resolve()) for k, v in written.items()})
        say(result.verdict)
        return
    show(
        "{set}: tuned on {seen_images:,} images for {generations:,} generations, kept generation "
        "{chosen_generation:,}, and measured it on {held_out_queries:,} held-out queries in "
        "{held_out_groups:,} groups.".format(**result.facts)
    )
    figures = {"Before (published)": result.before, "After (tuned)": result.after}
    rows = [(name, f"{found.mean:.4f}", found.interval()) for name, found in figures.items()]
    table(
        (result.method[0].upper() + result.method[1:], "MAP", "95% interval"), rows, text_column=0
    )
    show(result.verdict)
    if dataset is None:
        show("Those queries are altered views. Only a labelled set can measure real second shots.")
    show(f"Wrote {' and '.join(map(str, written.values()))}.")

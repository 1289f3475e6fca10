"""`como eval`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from comosearch._text import counted
from comosearch.cli.models import read_parameters
from comosearch.cli.options import AsJson, ModelFile, ParametersFile, Seed, WeightingName, Words
from comosearch.cli.output import check_output, emit, progress_bar, say, show, table

app = typer.Typer()

SetKind = StrEnum("SetKind", "ucid ukbench holidays wang folders")
Method = StrEnum("Method", "default paper global")
GroundTruth = Annotated[
    Path | None, typer.Option(metavar="FILE", help="UCID's ground truth, if not in the folder.")
]

_METRIC_NAMES = {"map": "MAP", "ns_score": "N-S score", "lire_map": "LIRE's MAP (query counted)"}


@app.command("eval")
def evaluate(
    kind: Annotated[SetKind, typer.Argument(help="How the set's files say what matches.")],
    folder: Annotated[Path, typer.Argument(help="The whole set, or a part of it.")],
    preset: Annotated[
        Method | None, typer.Option(help="global is one CoMo descriptor for each picture.")
    ] = None,
    model: ModelFile = None,
    train: Annotated[bool, typer.Option("--train", help="Learn the model on this set.")] = False,
    parameters: ParametersFile = None,
    words: Words = None,
    weighting: WeightingName = None,
    ground_truth: GroundTruth = None,
    depth: Annotated[int, typer.Option(min=1, help="How far down each ranking is read.")] = 1000,
    trec: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a TREC run, and FILE.qrels.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Measure retrieval on a benchmark set, with the code that users run."""
    from comosearch import eval as evaluation
    from comosearch import training
    from comosearch.model import choose_model

    learns = train or bool(parameters or words or weighting)
    if learns and model:
        raise typer.BadParameter("A model from --model is used as it is, so it cannot be trained.")
    if trec:
        check_output(trec)
    dataset = evaluation.load_dataset(kind.value, folder, ground_truth)
    with progress_bar() as progress:
        if learns:
            if not train and preset != "global":
                say("The shipped vocabularies do not fit those options; learning on this set.")
            chosen = training.train(
                dataset.images,
                preset=str(preset or "default"),
                parameters=read_parameters(parameters),
                words=words,
                weighting=weighting,
                seed=seed,
                progress=progress,
            )
        else:
            chosen = choose_model(preset and preset.value, model)
        result = evaluation.evaluate(dataset, chosen, depth=depth, progress=progress)
    if trec:
        result.write_trec(trec)
    for problem in result.skipped:
        say(f"Skipped {problem.path}: {problem.reason}")
    for reason, count in result.dataset.unused.items():
        say(f"Queries not used because {reason}: {count:,}")
    if as_json:
        emit(result.summary())
    else:
        _show_summary(result.summary(), list(result.by_query))


def _show_summary(summary: dict[str, Any], metrics: list[str]) -> None:
    size = f"{counted(summary['images'], 'image')}, {summary['queries']:,} as queries"
    show(f"{summary['set']}, {summary['preset']} preset: {size}")
    rows = [
        (_METRIC_NAMES.get(name, name.replace("_", " ").capitalize()), f"{summary[name]:.4f}")
        for name in metrics
    ]
    table(("Metric", "Mean"), rows, text_column=0)

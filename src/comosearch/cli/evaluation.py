"""`como eval`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from comosearch.cli.models import read_parameters
from comosearch.cli.options import (
    AsJson,
    Force,
    ModelFile,
    ParametersFile,
    Seed,
    WeightingName,
    Words,
    output_option,
)
from comosearch.cli.output import emit, progress_bar, say, say_skipped, show, table
from comosearch.common.errors import ComoError, require_extra
from comosearch.common.files import expanded
from comosearch.common.outputs import Output, check_outputs
from comosearch.common.text import counted

if TYPE_CHECKING:
    from comosearch.eval import Comparison, Dataset

app = typer.Typer()

SetKind = StrEnum("SetKind", "ucid ukbench holidays wang folders qrels oxford")
Method = StrEnum("Method", "default paper global semantic")
Compared = StrEnum("Compared", "all none presets weightings codebooks parameters")
GroundTruth = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="For qrels; for ucid or oxford, if not in the folder."),
]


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
    vectors: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Score your own .npz of names and vectors. Repeatable."),
    ] = None,
    run: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Score your own TREC run. Repeatable.")
    ] = None,
    depth: Annotated[
        int | None, typer.Option(min=1, help="Ranks read: 1,000, or all for oxford, unless given.")
    ] = None,
    trec: Annotated[Path | None, output_option(help="Write a TREC run, and FILE.qrels.")] = None,
    report: Annotated[
        Path | None, output_option(metavar="DIR", help="Write a page and CSV files there.")
    ] = None,
    compare: Annotated[
        list[Compared] | None,
        typer.Option(help="Other configurations to measure; with --report, all. Repeatable."),
    ] = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure retrieval on a benchmark set, with the code that users run, or your own method."""
    from comosearch import eval as evaluation
    from comosearch.eval.comparison import COMPARISONS
    from comosearch.model import Model, choose_model, training
    from comosearch.reports.evaluation import REPORT_FILES, figures

    learns = train or bool(parameters or words or weighting)
    if learns and model:
        raise typer.BadParameter("A model from --model is used as it is, so it cannot be trained.")
    outputs = [(trec, Output.RUN), (trec and Path(f"{trec}.qrels"), Output.QRELS)]
    outputs += [(report and report / name, kind) for name, kind in REPORT_FILES.items()]
    check_outputs(outputs, force=force)
    inputs = {expanded(path).resolve() for path in (ground_truth, *(run or ())) if path}
    if both := inputs & {path.resolve() for path, _ in outputs if path}:
        raise typer.BadParameter(f"{min(both)} is read by this command, so it cannot be an output.")
    asked = {choice.value for choice in compare or ()} or {"all" if report else "none"}
    wanted = [name for name in COMPARISONS if asked & {name, "all"}]
    tuned = read_parameters(parameters)
    dataset = evaluation.load_dataset(kind.value, folder, ground_truth)
    if report:
        _say_if_no_curves()
    results = [evaluation.evaluate_vectors(dataset, file, depth=depth) for file in vectors or ()]
    results += [evaluation.evaluate_run(dataset, file, depth=depth) for file in run or ()]
    for own in results:
        for note in own.summary()["notes"]:
            say(note, prefix=f"{own.name}: ")
    ours, comparisons = [], []
    with progress_bar() as progress:

        def chosen() -> Model:
            if not learns:
                return choose_model(preset and preset.value, model)
            if not train and preset != "global":
                say("The shipped vocabularies do not fit those options; learning on this set.")
            return training.train(
                dataset.images,
                preset=str(preset or "default"),
                parameters=tuned,
                words=words,
                weighting=weighting,
                seed=seed,
                progress=progress,
            )

        if not results or report or wanted or learns or preset or model:
            ours = [evaluation.evaluate(dataset, chosen(), depth=depth, progress=progress)]
        everyone = [*ours, *results]
        if len(everyone) > 1:
            comparisons = [evaluation.compare_methods(*everyone, seed=seed)]
            everyone = comparisons[0].results
        result = everyone[len(ours) if results else 0]
        if trec:
            result.write_trec(trec)
        trained = train or (learns and preset != "global")
        comparisons += evaluation.compare(
            everyone[0],
            wanted,
            tuned=tuned,
            train=trained,
            depth=depth,
            seed=seed,
            progress=progress,
        )
    summary = result.summary() | ({"comparisons": figures(comparisons)} if comparisons else {})
    if report:
        page = evaluation.write_report(report, result, comparisons, seed=seed)
        summary["report"] = str(page.resolve())
    say_skipped(result.skipped)
    say_unused(result.dataset)
    if as_json:
        emit(summary)
        return
    _show_summary(summary, result.title, list(result.by_query))
    for comparison in comparisons:
        _show_comparison(comparison)
    if report:
        show("")
        show(f"Wrote {page}, with its figures as CSV beside it.")


def say_unused(dataset: "Dataset") -> None:
    """Tell what of the ground truth has gone unused."""
    for reason, count in dataset.unused.items():
        say(f"Queries not used because {reason}: {count:,}")
    if unknown := dataset.unknown:
        say(f"Names that fit no picture, such as {unknown[0]!r}: {len(unknown):,}")


def _say_if_no_curves() -> None:
    try:
        require_extra("plots", "matplotlib")
    except ComoError as error:
        say(error, prefix="The page will have no curves. ")


def _show_summary(summary: dict[str, Any], title: str, metrics: list[str]) -> None:
    from comosearch.eval.metrics import metric_title

    size = f"{counted(summary['images'], 'image')}, {summary['queries']:,} as queries"
    show(f"{summary['set']}, {title}: {size}")
    rows = [(metric_title(name), f"{summary[name]:.4f}") for name in metrics]
    table(("Metric", "Mean"), rows, text_column=0)


def _show_comparison(comparison: "Comparison") -> None:
    show("")
    show(f"{comparison.title}. {comparison.note}")
    rows = []
    for name, outcome, test, p_holm in comparison.rows:
        found = outcome.means["map"]
        versus = (f"{test.mean:+.4f}", f"{p_holm:.2g}") if test else ("reference", "")
        rows.append((name, f"{found.mean:.4f}", found.interval(), *versus))
    if rows:
        table(("", "MAP", "95% interval", "Difference", "p (Holm)"), rows, text_column=0)

"""`como annotate train`, `eval` and `apply`."""

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from comosearch.annotate.choices import Classifier, Combination
from comosearch.cli.options import AsJson, Force, IndexFolder, output_option, paths_argument
from comosearch.cli.output import emit, progress_bar, say, say_skipped, show, table
from comosearch.cli.streams import reader_has_left
from comosearch.common.errors import ComoError, InputError, require_extra
from comosearch.common.files import replacing
from comosearch.common.outputs import Output, check_outputs
from comosearch.common.text import counted
from comosearch.common.work import map_threads

if TYPE_CHECKING:
    from comosearch.annotate import Annotator
    from comosearch.annotate.evaluation import Evaluation
    from comosearch.annotate.tables import Cell
    from comosearch.index import Label

app = typer.Typer(
    name="annotate", help="Learn keywords from examples, and tag pictures.", no_args_is_help=True
)

Model = Annotated[Path, typer.Argument(help="A model from `como annotate train`.")]
Folder = Annotated[
    Path,
    typer.Argument(help="A folder for each keyword; or images/ and labels/, with classes.txt."),
]
Masks = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Regions to use: a mask for each picture, named like it."),
]

_SUBJECTS = {
    "regions": "each region of a picture",
    "object": "the object in a picture",
    "picture": "the whole picture",
}


@app.command()
def train(
    folder: Folder,
    out: Annotated[Path, output_option(metavar="MODEL", help="The file to write.")],
    masks: Masks = None,
    features: Annotated[
        str,
        typer.Option(
            metavar="LIST",
            help="Such as hu,zernike:8. From hu, zernike:ORDER, legendre:ORDER, histogram:BINS, "
            "haralick:LEVELS:DISTANCE, como, palette, layers, patterns, gradients, energies, "
            "hog:CELLS:DIRECTIONS, outline:CELLS:DIRECTIONS, fragments, position and surroundings. "
            "semantic is the most accurate, and needs the extra of that name.",
        ),
    ] = "",
    classifier: Annotated[Classifier | None, typer.Option(help="How to classify.")] = None,
    combine: Annotated[Combination | None, typer.Option(help="How to join features.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Learn keywords from examples. What you do not choose, cross-validation does."""
    from comosearch import annotate
    from comosearch.annotate.features import parse_feature

    names = features.lower().replace(",", " ").split()
    try:
        for name in names:
            parse_feature(name)
    except InputError as error:
        raise typer.BadParameter(str(error), param_hint="--features") from error
    check_outputs([(out, Output.ANNOTATION_MODEL)], force=force)
    with progress_bar() as progress:
        result = annotate.train(
            folder,
            masks=masks,
            features=names,
            classifier=classifier,
            combination=combine,
            progress=progress,
        )
    annotator, chosen = result.annotator, result.trials[0]
    annotator.save(out)
    say_skipped(result.skipped)
    if as_json:
        emit(
            {"keywords": annotator.keywords, "images": result.images}
            | {"subject": annotator.segmenter.subject, **asdict(chosen.recipe)}
            | {"cross_validated_accuracy": chosen.accuracy}
            | {"trials": [asdict(t.recipe) | {"accuracy": t.accuracy} for t in result.trials]}
            | {"skipped": [asdict(problem) for problem in result.skipped]}
        )
        return
    learned = counted(len(annotator.keywords), "keyword")
    show(f"Learned {learned} from {counted(result.images, 'image')}, and wrote {out}.")
    show(f"Keywords  {', '.join(annotator.keywords)}")
    show(f"Labels    {_SUBJECTS[annotator.segmenter.subject]}")
    show(f"Model     {chosen.recipe}")
    if len(annotator.keywords) == 1:
        show("Accuracy  unknown: check it with `como annotate eval --unrelated`")
    elif chosen.accuracy is None:
        show("Accuracy  unknown: there are too few examples to hold any out")
    else:
        tried = counted(len(result.trials), "model")
        show(f"Accuracy  {chosen.accuracy:.1%} in cross-validation ({tried} tried)")


@app.command("eval")
def evaluate(
    model: Model,
    folder: Folder,
    masks: Masks = None,
    unrelated: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Pictures that no keyword fits: count those that get one."
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        output_option(help="Draw the confusion matrix, as .svg, .png or .pdf."),
    ] = None,
    tables: Annotated[
        Path | None,
        typer.Option(
            metavar="TRAIN_FOLDER",
            help="Also produce the papers' tables, learning from this folder: each feature with "
            "each classifier, and concatenation against vote.",
        ),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Score a model on examples that it has not seen."""
    from comosearch import annotate
    from comosearch.annotate.confusion import confusion_chart
    from comosearch.eval.charts import CHART_FORMATS

    if plot:
        if plot.suffix[1:].lower() not in CHART_FORMATS:
            raise typer.BadParameter("Name a .svg, .png or .pdf file.", param_hint="--plot")
        require_extra("plots", "matplotlib")
    check_outputs([(plot, Output.PICTURE)], force=force)
    annotator = annotate.Annotator.load(model)
    with progress_bar() as progress:
        result = annotate.evaluate(
            annotator, folder, masks=masks, unrelated=unrelated, progress=progress
        )
        cells = []
        if tables:
            cells = annotate.paper_tables(annotator, tables, folder, masks=masks, progress=progress)
    say_skipped(result.skipped)
    if plot:
        with replacing(plot) as file:
            file.write(confusion_chart(result, plot.suffix[1:].lower()))
    if as_json:
        emit(asdict(result) | ({"tables": [asdict(cell) for cell in cells]} if cells else {}))
    else:
        _show_evaluation(result)
        if cells:
            _show_tables(cells)


@app.command()
def apply(
    model: Model,
    images: Annotated[
        list[Path] | None,
        paths_argument("Picture files, or folders of them. With none, the index is tagged."),
    ] = None,
    masks: Masks = None,
    draw: Annotated[
        Path | None,
        output_option(metavar="DIR", help="Draw each picture's labelled regions into this folder."),
    ] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out keywords that are less sure.")
    ] = 0,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop the keywords that other models gave the index.")
    ] = False,
    folder: IndexFolder = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Print the keywords of pictures, or tag the index for `como search --keyword`."""
    from comosearch.annotate import Annotator
    from comosearch.annotate.drawing import drawing_paths, save_drawing
    from comosearch.annotate.examples import MapFolder, load_with_map
    from comosearch.images import find_images

    if not images and (masks or draw):
        raise typer.BadParameter("--masks and --draw need pictures to be named.")
    annotator = Annotator.load(model)
    if not images:
        _tag_index(annotator, folder, min_confidence, replace, as_json)
        return
    if not (paths := [path for given in images for path in find_images(given)]):
        raise InputError("No pictures were found.")
    maps = MapFolder(masks) if masks else None
    drawings = drawing_paths(paths, draw) if draw else {}
    check_outputs(((path, Output.PICTURE) for path in drawings.values()), force=force)
    if "semantic" in annotator.features:  # Or a failure to get the weights would repeat for each.
        from comosearch.model.siglip import prepare

        with progress_bar() as progress:
            prepare(progress=progress)

    def labelled(path: str) -> "list[Label] | ComoError":
        try:
            rgb, regions = load_with_map(
                path, maps.of(path) if maps else None, annotator.segmenter.side
            )
            labels = annotator.annotate(rgb, regions, min_confidence=min_confidence)
            if draw:
                save_drawing(path, labels, annotator.keywords, drawings[path])
        except ComoError as error:
            return error
        return labels

    failed = False
    for path, result in zip(paths, map_threads(labelled, paths), strict=True):
        if isinstance(result, ComoError):
            failed = True
            say(result, prefix="Error: ")
        else:
            _report_labels(path, result, as_json)
        if reader_has_left() and not draw:
            break
    raise typer.Exit(int(failed))


def _tag_index(
    annotator: "Annotator", folder: Path | None, least: float, replace: bool, as_json: bool
) -> None:
    from comosearch.index import Index

    with Index(folder, create=False) as index:
        with progress_bar() as progress:
            report = annotator.tag(index, min_confidence=least, replace=replace, progress=progress)
        say_skipped(report.skipped)
        summary = f"{report.tagged:,} tagged, {report.unchanged:,} unchanged."
        if as_json:
            say(summary)
            for entry in index.entries():
                _report_labels(entry.path, index.labels(entry.id), as_json)
        else:
            show(summary)
            if counts := index.keywords():
                table(["Images", "Keyword"], [(f"{n:,}", word) for word, n in counts.items()])


def _report_labels(path: str, labels: "list[Label]", as_json: bool) -> None:
    if as_json:
        confidences = {label.keyword: label.confidence for label in labels}
        emit({"path": path, "keywords": list(confidences), "confidences": confidences})
    else:
        words = ", ".join(f"{label.keyword} {label.confidence:.0%}" for label in labels)
        show(f"{path}: {words or '(no keyword)'}")


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _show_evaluation(result: "Evaluation") -> None:
    regions, images = counted(result.regions, "region"), counted(result.images, "image")
    show(f"Accuracy  {result.accuracy:.1%} of {regions} in {images}")
    if result.pixel_accuracy is not None:
        show(
            f"Pixels    {result.pixel_accuracy:.1%} of those labelled, with the model's own regions"
        )
    show(f"Withheld  {result.withheld:.1%} of the regions are too unfamiliar to get a keyword")
    if result.unrelated_tagged is not None:
        unrelated = counted(result.unrelated_images, "unrelated picture")
        show(f"Noise     {result.unrelated_tagged:.1%} of {unrelated} get a keyword")
    show("")
    rows = []
    for score, counts in zip(result.per_keyword, result.confusion, strict=True):
        mistakes = [
            pair for pair in zip(counts, result.keywords, strict=True) if pair[1] != score.keyword
        ]
        count, other = max(mistakes, default=(0, ""))
        figures = map(_percent, (score.precision, score.recall, score.f1))
        rows.append(
            (score.keyword, score.regions, *figures, f"{other} ({count})" if count else "-")
        )
    table(["Keyword", "Regions", "Precision", "Recall", "F1", "Mistaken for"], rows, text_column=0)


def _show_tables(cells: "list[Cell]") -> None:
    rows = [list(row) for _, row in groupby(cells, lambda cell: (cell.features, cell.combination))]
    names = [row[0].combination if row[0].features[1:] else row[0].features[0] for row in rows]
    kinds = [cell.classifier for cell in rows[0]]
    show("")
    show(f"Accuracy. The last two rows combine {', '.join(cells[-1].features)}.")
    accuracies = [[_percent(cell.accuracy) for cell in row] for row in rows]
    table(["Features", *kinds], [(n, *r) for n, r in zip(names, accuracies, strict=True)], 0)
    show("")
    show("Processor milliseconds: to measure the test regions, then to train / to classify them.")
    times = [
        [f"{row[0].feature_seconds * 1e3:.0f}"]
        + [f"{cell.train_seconds * 1e3:.1f} / {cell.classify_seconds * 1e3:.1f}" for cell in row]
        for row in rows
    ]
    table(["Features", "measure", *kinds], [(n, *r) for n, r in zip(names, times, strict=True)], 0)

"""`como describe` and `como train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from comosearch.cli.options import (
    AsJson,
    Exclude,
    Force,
    ParametersFile,
    Preset,
    Seed,
    WeightingName,
    Words,
    output_option,
    paths_argument,
)
from comosearch.cli.output import emit, progress_bar, say, show
from comosearch.cli.streams import reader_has_left
from comosearch.common.errors import ImageError
from comosearch.common.outputs import Output, check_outputs
from comosearch.common.text import counted
from comosearch.common.work import map_threads

if TYPE_CHECKING:
    from comosearch.como import Parameters

app = typer.Typer()


def read_parameters(file: Path | None) -> "Parameters | None":
    """The value of `--parameters`."""
    from comosearch.como import Parameters

    return Parameters.load(file) if file else None


@app.command()
def describe(
    images: Annotated[list[Path], paths_argument("Picture files, or folders of them.")],
    patches: Annotated[bool, typer.Option("--patches", help="600 random patches instead.")] = False,
    parameters: ParametersFile = None,
    as_json: AsJson = False,
) -> None:
    """Print the CoMo descriptor of pictures: 144 codes from 0 to 7."""
    from comosearch import como
    from comosearch.images import find_images, load_picture

    constants = read_parameters(parameters)

    def described(path: str) -> dict | ImageError:
        try:
            rgb = load_picture(path).rgb
        except ImageError as error:
            return error
        if patches:
            boxes, codes = como.describe_patches(rgb, constants)
            return {"path": path, "boxes": boxes.tolist(), "codes": codes.tolist()}
        return {"path": path, "codes": como.describe(rgb, constants).tolist()}

    failed = False
    for result in map_threads(described, [path for given in images for path in find_images(given)]):
        if isinstance(result, ImageError):
            failed = True
            say(result, prefix="Error: ")
        elif as_json:
            emit(result)
        elif patches:
            for box, codes in zip(result["boxes"], result["codes"], strict=True):
                show(f"{''.join(map(str, codes))}  {','.join(map(str, box))}  {result['path']}")
        else:
            show(f"{''.join(map(str, result['codes']))}  {result['path']}")
        if reader_has_left():
            break
    raise typer.Exit(int(failed))


@app.command()
def weights(
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FOLDER]",
            help="Holds model.safetensors and spiece.model of google/siglip-base-patch16-224. "
            "With none, they are downloaded.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Get the semantic preset's weights ready, ahead of their first use or without a network."""
    from comosearch.model.siglip import prepare

    with progress_bar() as progress:
        folder = prepare(source, progress)
    if as_json:
        emit({"path": str(folder)})
    else:
        show(f"The weights are ready, in {folder}.")


@app.command()
def train(
    paths: Annotated[list[Path], paths_argument("Pictures, or folders of them.")],
    out: Annotated[Path, output_option(help="Where to write the model.")],
    preset: Annotated[Preset, typer.Option(help="What kind of model.")] = Preset.default,
    parameters: ParametersFile = None,
    words: Words = None,
    weighting: WeightingName = None,
    exclude: Exclude = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Learn a model from your own pictures, for `como index --model`."""
    from comosearch.model import training

    check_outputs([(out, Output.SEARCH_MODEL)], force=force)
    with progress_bar() as progress:
        model = training.train(
            paths,
            preset=preset.value,
            parameters=read_parameters(parameters),
            words=words,
            weighting=weighting,
            exclude=exclude or (),
            seed=seed,
            progress=progress,
            on_skip=lambda error: say(error, prefix="Skipped "),
        )
    model.save(out)
    images = model.settings["images"]
    words = next(own["words"] for own in model.settings["extractors"].values() if "words" in own)
    if as_json:
        emit({"images": images, "words": words, "path": str(out.resolve())})
    else:
        show(f"Learned {words} words from {counted(images, 'image')}, and wrote {out}.")

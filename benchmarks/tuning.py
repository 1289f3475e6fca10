"""How fast `como tune` is, and what each fitness and encoding gains on sets that it never saw.

python -m benchmarks.tuning DATA [speed] [variants] [views] [words]
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import COMO, print_headings, print_row, run_process
from comosearch import Index, Model, Parameters, describe
from comosearch.common.work import no_progress
from comosearch.como import histogram
from comosearch.como.codes import shares
from comosearch.eval import Evaluation, compare, evaluate, load_dataset
from comosearch.eval.features import measure_images
from comosearch.eval.ranking import rank
from comosearch.tuning import learn_levels, tune

SEEDS = range(5)
VARIANTS = {
    "`paper`, `raw`: as published": {"fitness": "paper"},
    "`paper`, `balanced`": {"fitness": "paper", "encoding": "balanced"},
    "`map`, `raw`": {"encoding": "raw"},
    "`map`, `log`": {"encoding": "log"},
    "`map`, `balanced`, `--generations 0`": {"generations": 0},
    "`map`, `balanced`: the default": {},
}


def speed(data):
    """Whole processes, the fastest of three, against indexing the same images."""

    def best(*arguments):
        runs = []
        for _ in range(3):
            with TemporaryDirectory() as folder:
                before = sum(os.times()[2:4])
                peak = run_process(COMO, *arguments, Path(folder, "out"))[1]
                runs.append((sum(os.times()[2:4]) - before, peak))
        return min(runs)

    ucid, hundred = data / "ucid", ("--generations", 100, "--patience", 100)
    runs = {
        "`como index`, default preset": ("", best("index", ucid, "--index")),
        "`como tune --fitness paper`, 100 generations": (
            "1",
            best("tune", ucid, "--fitness", "paper", *hundred, "--out"),
        ),
        "`como tune`": ("30", best("tune", ucid, "--out")),
    }
    indexing = next(iter(runs.values()))[1][0]
    print_headings("On UCID", "Processor seconds", "× indexing", "Target, at most", "Memory")
    for name, (target, (seconds, peak)) in runs.items():
        ratio = f"{seconds / indexing:.2f}"
        print_row(name, f"{seconds:.1f}", ratio, target, f"{peak / 1e6:.0f} MB")


def each_image(dataset, measure):
    found, _ = measure_images(dataset.images, lambda _, rgb: measure(rgb), "", no_progress)
    return np.array(list(found.values()))


def global_maps(dataset, parameters):
    """Global CoMo's MAP under each of several parameters."""
    codes = each_image(dataset, lambda rgb: [describe(rgb, one) for one in parameters])
    model = Model.shipped("global")
    rankings = (rank(model, shares(one), dataset) for one in codes.swapaxes(0, 1))
    return [Evaluation(dataset, model, one).by_query["map"].mean() for one in rankings]


def spread(values, style=".3f"):
    if len(values) == 1:
        return f"{values[0]:{style}}"
    return f"{np.mean(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def variants(data):
    """The mean and range over the seeds."""
    ucid, *unseen = (load_dataset(kind, data / kind) for kind in ("ucid", "ukbench", "wang"))
    print_headings("Fitness, encoding", "UCID, held-out gain", "UKBench MAP", "Wang MAP")

    def row(name, gain, parameters):
        print_row(name, gain, *(spread(global_maps(dataset, parameters)) for dataset in unseen))

    published, histograms = Parameters.published(), each_image(ucid, histogram)
    row("The published parameters", "", [published])
    for name, power in {"bins": 1, "square roots": 0.5}.items():
        relearned = replace(published, quantisation_levels=learn_levels(histograms, power))
        row(f"The same, with levels by k-means of {name}", "", [relearned])
    for name, options in VARIANTS.items():
        runs = [tune(ucid, seed=seed, **options) for seed in SEEDS]
        row(name, spread([run.gain.mean for run in runs], "+.3f"), [run.parameters for run in runs])


def views(data):
    """What evolution adds on views of Wang, and its processor time against indexing Wang's."""
    with TemporaryDirectory() as folder, Index(folder) as index:
        started = time.process_time()
        index.add(data / "wang")
        indexing = time.process_time() - started
    unseen = [load_dataset(kind, data / kind) for kind in ("ukbench", "ucid")]
    print_headings("Tuned on views of Wang", "Held-out views", "UKBench", "UCID", "× indexing")
    for name, options in {"`--generations 0`": {"generations": 0}, "The default": {}}.items():
        started = time.process_time()
        runs = [tune(data / "wang", views=True, seed=seed, **options) for seed in SEEDS]
        ratio = (time.process_time() - started) / len(runs) / indexing
        maps = (global_maps(dataset, [run.parameters for run in runs]) for dataset in unseen)
        held_out = [run.after.mean for run in runs]
        print_row(name, spread(held_out), *map(spread, maps), f"{ratio:.1f}")


def words(data):
    """The default run's parameters in global CoMo, and in the paper preset learned on each set."""
    tuned = tune(load_dataset("ucid", data / "ucid")).parameters
    print_headings("Set, method", "Published", "Tuned", "Difference (95% interval)", "p")
    for kind in ("ukbench", "ucid"):
        result = evaluate(load_dataset(kind, data / kind), Model.shipped("global"))
        tables = compare(result, ["parameters"], tuned=tuned)
        for method, table in zip(("global CoMo", "`paper`"), tables, strict=True):
            maps = (f"{row.outcome.means['map'].mean:.3f}" for row in table.rows)
            gain = table.rows[1].difference
            change = f"{gain.mean:+.3f} ({gain.interval('+.3f')})"
            print_row(f"{kind}, {method}", *maps, change, f"{gain.p:.2g}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, variants, views, words)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))

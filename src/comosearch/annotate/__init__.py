"""Learning keywords from examples, and giving them to the regions of other pictures."""

from typing import TYPE_CHECKING

from comosearch.common.lazy import lazy_names

if TYPE_CHECKING:
    from comosearch.annotate.annotator import Annotator as Annotator
    from comosearch.annotate.drawing import draw_labels as draw_labels
    from comosearch.annotate.evaluation import evaluate as evaluate
    from comosearch.annotate.growing import grow_regions as grow_regions
    from comosearch.annotate.objects import find_object as find_object
    from comosearch.annotate.regions import Regions as Regions
    from comosearch.annotate.tables import paper_tables as paper_tables
    from comosearch.annotate.training import train as train

__all__, __getattr__ = lazy_names(
    {
        "comosearch.annotate.annotator": "Annotator",
        "comosearch.annotate.drawing": "draw_labels",
        "comosearch.annotate.evaluation": "evaluate",
        "comosearch.annotate.growing": "grow_regions",
        "comosearch.annotate.objects": "find_object",
        "comosearch.annotate.regions": "Regions",
        "comosearch.annotate.tables": "paper_tables",
        "comosearch.annotate.training": "train",
    }
)

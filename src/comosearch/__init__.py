"""Find photos by what they look like: similar pictures, crops and copies, on a CPU."""

from typing import TYPE_CHECKING

from comosearch.common.lazy import lazy_names

if TYPE_CHECKING:
    from comosearch.common.errors import ComoError as ComoError
    from comosearch.common.errors import ImageError as ImageError
    from comosearch.como import Parameters as Parameters
    from comosearch.como import describe as describe
    from comosearch.como import describe_patches as describe_patches
    from comosearch.como import pack as pack
    from comosearch.como import tanimoto as tanimoto
    from comosearch.como import unpack as unpack
    from comosearch.images import load_image as load_image
    from comosearch.index import Checked as Checked
    from comosearch.index import CleanReport as CleanReport
    from comosearch.index import Duplicate as Duplicate
    from comosearch.index import Entry as Entry
    from comosearch.index import Group as Group
    from comosearch.index import Hit as Hit
    from comosearch.index import Index as Index
    from comosearch.index import Indexes as Indexes
    from comosearch.index import IndexReport as IndexReport
    from comosearch.index import Info as Info
    from comosearch.index import Label as Label
    from comosearch.index import Problem as Problem
    from comosearch.index import TagReport as TagReport
    from comosearch.index import UpgradeReport as UpgradeReport
    from comosearch.index.bulk import Descriptors as Descriptors
    from comosearch.index.retrieval.similarity import Similarity as Similarity
    from comosearch.index.retrieval.similarity import similarity as similarity
    from comosearch.model import Model as Model
    from comosearch.model.training import train as train

__all__, __getattr__ = lazy_names(
    {
        "comosearch.como": "Parameters describe describe_patches pack tanimoto unpack",
        "comosearch.common.errors": "ComoError ImageError",
        "comosearch.images": "load_image",
        "comosearch.index": "Entry Hit Index Indexes",
        "comosearch.index.results": "Checked CleanReport Duplicate Group IndexReport Info Label "
        "Problem TagReport UpgradeReport",
        "comosearch.index.bulk": "Descriptors",
        "comosearch.index.retrieval.similarity": "Similarity similarity",
        "comosearch.model": "Model",
        "comosearch.model.training": "train",
    }
)
__version__ = "0.1.0"

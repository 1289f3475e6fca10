"""A 32 × 32 thumbnail, which re-ranks what has too little detail for keypoints or CoMo."""

from comosearch.matching.thumbnails import THUMBNAIL, make_thumbnail
from comosearch.model.extractors.base import Extractor
from comosearch.model.extractors.working_image import WorkingImage


class Thumbnail(Extractor):
    """It has no settings, and nothing to learn."""

    def describe(self, image: WorkingImage) -> bytes:
        return make_thumbnail(image.rgb, image.small).tobytes()

    def can_compare(self, other: Extractor) -> bool:
        return True

    def is_record(self, record: bytes) -> bool:
        return len(record) == THUMBNAIL.itemsize

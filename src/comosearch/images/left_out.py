"""What a walk passed over, so that nothing is dropped in silence."""

from dataclasses import dataclass, field

from comosearch.common.text import counted

_KINDS_NAMED = 4


@dataclass
class LeftOut:
    """Counts of files by their suffix, without its dot, and of folders by their name."""

    videos: dict[str, int] = field(default_factory=dict)
    needs_formats_extra: dict[str, int] = field(default_factory=dict)
    in_the_cloud: dict[str, int] = field(default_factory=dict)
    """Pictures that would have to be downloaded."""
    hidden_pictures: dict[str, int] = field(default_factory=dict)
    other_files: dict[str, int] = field(default_factory=dict)
    preview_folders: dict[str, int] = field(default_factory=dict)
    """By the name of the program that made them."""
    hidden_folders: dict[str, int] = field(default_factory=dict)
    """Trash is among them."""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def summary(self) -> str:
        """Such as "212 videos (mp4, mov), 1 other file (txt)". Empty if nothing was left out."""
        kinds = (
            (self.videos, "video", ""),
            (self.needs_formats_extra, "picture", " for lack of the 'formats' extra"),
            (self.in_the_cloud, "picture", " kept only in the cloud"),
            (self.hidden_pictures, "hidden picture", ""),
            (self.other_files, "other file", ""),
            (self.preview_folders, "preview folder", ""),
            (self.hidden_folders, "hidden or trash folder", ""),
        )
        return ", ".join(
            f"{counted(sum(counts.values()), noun)}{why} ({_commonest(counts)})"
            for counts, noun, why in kinds
            if counts
        )


def _commonest(counts: dict[str, int]) -> str:
    keys = [key or "no suffix" for key in sorted(counts, key=lambda key: (-counts[key], key))]
    rest = f" and {len(keys) - _KINDS_NAMED} more" if len(keys) > _KINDS_NAMED else ""
    return ", ".join(keys[:_KINDS_NAMED]) + rest

"""Files that stand for one in the cloud, and would be downloaded if they were opened."""

import os
import stat

# Windows' FILE_ATTRIBUTE_OFFLINE, RECALL_ON_OPEN and RECALL_ON_DATA_ACCESS; macOS's SF_DATALESS.
_RECALLED = 0x1000 | 0x40000 | 0x400000
_DATALESS = 0x40000000


def is_placeholder(status: os.stat_result) -> bool:
    windows, macos = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(windows & _RECALLED or macos & _DATALESS)


def is_at_hand(path: str) -> bool:
    """Whether this is a file that can be read without a download."""
    try:
        status = os.stat(path)
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and not is_placeholder(status)


def stood_for(name: str) -> str | None:
    """The file that a stub replaces. Before macOS 14, iCloud Drive left `.NAME.icloud`."""
    return name[1:].removesuffix(".icloud") if name[0] == "." and name.endswith(".icloud") else None

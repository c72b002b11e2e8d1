"""What Windows and macOS say of a file besides its name."""

import os
import stat

_ONLINE = stat.FILE_ATTRIBUTE_OFFLINE | 0x40000 | 0x400000  # recall on open, and on data access
_DATALESS = 0x40000000
_BUNDLES = (".photoslibrary", ".photolibrary", ".aplibrary", ".lrdata", ".app")


def is_placeholder(status: os.stat_result) -> bool:
    """Whether it is only in the cloud, so that reading it would download it."""
    return bool(
        getattr(status, "st_file_attributes", 0) & _ONLINE
        or getattr(status, "st_flags", 0) & _DATALESS
    )


def is_hidden(status: os.stat_result) -> bool:
    attributes, flags = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN or flags & stat.UF_HIDDEN)


def why_not_entered(name: str, status: os.stat_result) -> str:
    """For a folder that the user can see. Empty if it is entered."""
    if name.lower().endswith(_BUNDLES):
        return "it belongs to another program. Export the pictures from there"
    if getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_SYSTEM:
        return "it is a system folder. To use it, choose it by itself"
    return ""

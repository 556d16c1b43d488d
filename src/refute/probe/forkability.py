"""Whether forks of this process would be independent copies of it."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from .family import has_children

Identity = tuple[int, int]


def open_files() -> set[Identity]:
    return set(_identities(int(entry.name) for entry in Path("/proc/self/fd").glob("*")))


def obstacle(harmless: set[Identity], capture: Iterable[int]) -> str:
    """What a fork would lose or share, or "" if nothing."""
    if sys.platform != "linux":
        return "forking is not safe on this platform"
    if len(sys._current_frames()) > 1:
        return "a thread is running"
    if has_children():
        return "a child process is running"
    if open_files() - harmless - set(_identities(capture)):
        return "a file or a socket is open"
    with contextlib.suppress(OSError):
        if b" /dev/shm/sem." in Path("/proc/self/maps").read_bytes():
            return "a lock is shared between processes"
    return ""


def _identities(descriptors: Iterable[int]) -> Iterator[Identity]:
    for descriptor in descriptors:
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            if not stat.S_ISCHR(status.st_mode):
                yield status.st_dev, status.st_ino

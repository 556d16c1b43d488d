"""The processes below this one: whether there are any, what they wait for, and ending them."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Collection
from pathlib import Path

_SET_CHILD_SUBREAPER = 36
_FUTEX_CALLS = {"x86_64": "202", "aarch64": "98"}
_FUTEX_PRIVATE = 128


def is_deadlocked(process: int) -> bool:
    """Whether each thread waits, with no timeout, for a lock that only another of them can free."""
    futex = _FUTEX_CALLS.get(os.uname().machine)
    for _ in range(2):  # Threads are read one by one, so one look could miss a hand-over.
        calls = [text.split() for text in _threads(process, "syscall")]
        if not calls or not all(
            call[0] == futex and int(call[2], 16) & _FUTEX_PRIVATE and int(call[4], 16) == 0
            for call in calls
        ):
            return False
        time.sleep(0.02)
    return True


def is_asleep(process: int) -> bool:
    """Whether no thread wants a core or the disk, and there is no child that might."""
    states = [text.rpartition(")")[2].split()[0] for text in _threads(process, "stat")]
    return set(states) == {"S"} and set(_threads(process, "children")) == {""}


def adopt_orphans() -> None:
    """Become the parent of any daemon that a child leaves, so that it can be found and ended."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants(group: int, spared: Collection[int]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    while has_children() and (orphans := set(_children()).difference(spared)):
        for orphan in orphans:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(orphan, signal.SIGKILL)
                os.waitpid(orphan, 0)


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (ChildProcessError, AttributeError):
        return False
    return True


def has_working_children() -> bool:
    """Leaves out those that have ended, and the caretaker that `multiprocessing` keeps."""
    for child in _children() if has_children() else ():
        with contextlib.suppress(OSError):
            command = Path(f"/proc/{child}/cmdline").read_bytes()
            if command and b"multiprocessing.resource_tracker" not in command:
                return True
    return False


def _threads(process: int, record: str) -> list[str]:
    """That file of each thread, or nothing if one cannot be read."""
    try:
        tasks = Path(f"/proc/{process}/task").iterdir()
        return [(task / record).read_text(errors="replace") for task in tasks]
    except OSError:
        return []


def _children() -> list[int]:
    if listed := _threads(os.getpid(), "children"):  # Not every kernel has these files.
        return [int(word) for text in listed for word in text.split()]
    found = []
    for record in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(record.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(record.parent.name))
    return found

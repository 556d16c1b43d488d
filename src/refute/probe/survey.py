"""Reading the marks that instrumented sources leave, and noticing who reads the sources as text."""

from __future__ import annotations

import gc
import mmap
import os
import sys
from pathlib import Path
from types import FrameType
from typing import Any

from .orders import Marks, Setting

_GO_BETWEENS = ("codecs", "inspect", "linecache", "pathlib", "tokenize", "_refute_probe")
# These read a source to load it or to quote it, not to judge it.
_BYSTANDERS = (
    "_frozen_importlib",
    "_pytest",
    "doctest",
    "hypothesis",
    "importlib._bootstrap",
    "traceback",
    "warnings",
    "_py_warnings",
)


class Survey:
    def __init__(self, marks: Marks, setting: Setting) -> None:
        with Path(marks.path).open("r+b") as file:
            self._marks = mmap.mmap(file.fileno(), 0)
        self._sources = {f"{setting.project}{os.sep}{path}": path for path in marks.sources}
        self._own: set[int] = set()
        self._read: set[str] = set()
        self.shared: set[int] = set()
        """Sites that ran on behalf of no one test: in a wide fixture, or in a finaliser."""
        self.knows_its_process = False
        """The project has asked for the process id, which is not that of a fork."""
        self._owns, self._getpid = setting.owns, os.getpid
        os.getpid = self._notice_getpid
        sys.addaudithook(self._notice_reading)
        gc.callbacks.append(self._around_collection)

    def gather(self, *, shared: bool = False) -> None:
        """Move the marks so far to the present test's account, or to the shared one."""
        into = self.shared if shared else self._own
        site = self._marks.find(b"\1", 0)
        while site >= 0:
            self._marks[site] = 0
            into.add(site)
            site = self._marks.find(b"\1", site + 1)

    def take(self) -> dict[str, Any]:
        """The sites that ran, and the sources that were read, since the last call."""
        self.gather()
        sites, self._own, read, self._read = self._own, set(), self._read, set()
        shared, self.shared = self.shared, set()
        return {"sites": sorted(sites), "shared": sorted(shared), "read": sorted(read)}

    def begin_tests(self) -> None:
        if os.getpid == self._notice_getpid:
            os.getpid = self._getpid

    def _notice_getpid(self) -> int:
        self.knows_its_process |= self._owns(str(sys._getframe(1).f_globals.get("__file__")))
        return self._getpid()

    def _around_collection(self, phase: str, details: dict[str, int]) -> None:
        self.gather(shared=phase == "stop")

    def _notice_reading(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not isinstance(arguments[0], (str, bytes, os.PathLike)):
            return
        name = os.fsdecode(arguments[0])
        source = self._sources.get(os.path.realpath(name)) if name.endswith(".py") else None
        if source is None:
            return
        frame: FrameType | None = sys._getframe()
        while frame is not None and _module(frame).startswith(_GO_BETWEENS):
            frame = frame.f_back
        if frame is None or not _module(frame).startswith(_BYSTANDERS):
            self._read.add(source)


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))

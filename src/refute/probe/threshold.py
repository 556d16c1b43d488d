"""Pausing just before one source is loaded. Until then, a bug in it makes no difference."""

from __future__ import annotations

import importlib.machinery
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

from .effort import CLOCKS
from .files import SPAWNS

_PERISHABLE = frozenset({*CLOCKS, "get_native_id", "getpid", "getppid", "register_at_fork"})
_MACHINERY = frozenset({"_frozen_importlib", "importlib", "_pytest", "_refute_probe", "pluggy"})


class Threshold:
    def __init__(self, path: str, pause: Callable[[], None]) -> None:
        self.obstacle = ""
        self._path = os.path.realpath(path)
        self._stem = Path(path).stem
        self._is_near = True
        loader: Any = importlib.machinery.SourceFileLoader
        usual = loader.get_code

        def get_code(own: Any, name: str) -> Any:
            if not (self._is_near and os.path.realpath(own.path) == self._path):
                return usual(own, name)
            self._is_near = False
            if sys.getprofile() == self._overhear:
                sys.setprofile(None)
            else:
                self.obstacle = "another profiler is at work"
            pause()
            # No bytecode is saved, since this version of the file is never loaded again.
            return own.source_to_code(own.get_data(own.path), own.path)

        loader.get_code = get_code
        sys.addaudithook(self._listen)
        if sys.getprofile() is None:
            sys.setprofile(self._overhear)

    def _overhear(self, frame: FrameType, event: str, function: Any) -> None:
        """A time that is noted now would grow old, and a process id would be another's."""
        if event == "c_call" and function.__name__ in _PERISHABLE and _is_for_others(frame):
            self.obstacle = "the clock or the process id has been read"

    def _listen(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_near:
            return
        if event in SPAWNS:
            self.obstacle = "a child process may have loaded the source"
        elif event == "open" and isinstance(arguments[0], (str, bytes, os.PathLike)):
            file = Path(os.path.realpath(os.fsdecode(arguments[0])))
            is_rewritten = file.name.startswith(f"{self._stem}.") and "-pytest-" in file.name
            if str(file) == self._path or is_rewritten:
                self.obstacle = "the source has been read"


def _is_for_others(frame: FrameType | None) -> bool:
    """Whether a call is for more than pytest, or than a standard module that is loading."""
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in _MACHINERY:
            break
        if package not in sys.stdlib_module_names:
            return True
        frame = frame.f_back
    return False

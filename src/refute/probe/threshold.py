"""Pausing just before one source is loaded. Until then, a bug in it makes no difference."""

from __future__ import annotations

import importlib.machinery
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .files import SPAWNS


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
            pause()
            # No bytecode is saved, since this version of the file is never loaded again.
            return own.source_to_code(own.get_data(own.path), own.path)

        loader.get_code = get_code
        sys.addaudithook(self._listen)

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

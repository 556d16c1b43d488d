"""Which files a test leaves changed."""

from __future__ import annotations

import hashlib
import os
import stat
import sys
from pathlib import Path
from typing import Any

from .guard import CHANGES, opens_to_write
from .orders import Setting

SPAWNS = frozenset({"os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen"})
_EVENTS = frozenset({"open", *CHANGES, *SPAWNS})
_CACHES = frozenset({"__pycache__", ".hypothesis", ".pytest_cache"})
_MAX_HASHED_BYTES = 2**24


class Files:
    def __init__(self, setting: Setting) -> None:
        self._folders = setting.folders
        self._skipped = set(setting.foreign)
        self._stamps = self._scan()
        self._suspect = False
        self._made: dict[str, int] = {}

    def listen(self) -> None:
        """Notice the acts that can change a file, so that most tests need no scan."""

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _EVENTS and (event != "open" or opens_to_write(event, arguments)):
                self._suspect = True

        sys.addaudithook(hook)

    def disregard(self, path: object) -> None:
        """Leave out a folder that belongs to one test, or the file that holds the bug."""
        self._skipped.add(str(path))
        self._stamps.pop(str(path), None)

    def changes(self, *, certainly: bool = False) -> list[tuple[str, str]]:
        """Each path that has changed since the last call, and what it holds now."""
        if not (self._suspect or certainly):
            return []
        before, self._stamps, self._suspect = self._stamps, self._scan(), False
        changed = {path for path, _ in before.items() ^ self._stamps.items()}
        return [(path, self._content(path)) for path in sorted(changed)]

    def only_gained_folders(self) -> bool:
        """Whether all changes since the last call are new folders, which `remake_folders` can redo.

        Some plugins make an empty folder as they start, in every project.
        """
        before = self._stamps
        changed = [path for path, _ in self.changes(certainly=True)]
        made = {path: self._stamps[path][0] for path in changed if path not in before}
        self._made |= {path: mode for path, mode in made.items() if stat.S_ISDIR(mode)}
        # A process would stay in the folder that is removed, not move to the one made again.
        stranded = os.path.realpath("/proc/self/cwd") in self._made
        return not stranded and all(path in made and path in self._made for path in changed)

    def remake_folders(self) -> None:
        """The scratch copy is put back between a pause and each of its forks."""
        for path, mode in self._made.items():
            Path(path).mkdir(exist_ok=True)
            Path(path).chmod(stat.S_IMODE(mode))

    def _content(self, path: str) -> str:
        mode, size, modified = self._stamps.get(path, (0, 0, 0))
        if not stat.S_ISREG(mode):
            return str(mode)
        try:
            data = Path(path).read_bytes() if size <= _MAX_HASHED_BYTES else b"%d" % modified
        except OSError:
            data = b"%d" % modified
        return f"{mode} {hashlib.sha256(data).hexdigest()}"

    def _scan(self) -> dict[str, tuple[int, int, int]]:
        stamps = {}
        pending = [(folder, False) for folder in self._folders]
        while pending:
            folder, pytests = pending.pop()
            try:
                with os.scandir(folder) as listing:
                    found = [(entry, entry.stat(follow_symlinks=False)) for entry in listing]
            except OSError:
                continue
            for entry, status in found:
                if entry.name in _CACHES or entry.path in self._skipped:
                    continue
                # The folders, links and locks that pytest keeps around `tmp_path` say nothing.
                inside = pytests or entry.name.startswith("pytest-of-")
                if stat.S_ISDIR(status.st_mode):
                    pending.append((entry.path, inside))
                    if not inside:
                        stamps[entry.path] = (status.st_mode, 0, 0)
                elif not (inside and (entry.is_symlink() or entry.name == ".lock")):
                    stamps[entry.path] = (status.st_mode, status.st_size, status.st_mtime_ns)
        return stamps

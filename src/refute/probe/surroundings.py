"""What pytest's own plugins put around each test: warning filters, log handlers and capture."""

from __future__ import annotations

import contextlib
import logging
import sys
import warnings
from typing import Any

import pytest

from . import shortcuts


class Surroundings:
    """They stay in place from one test to the next, for as long as no test has touched them."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._capture: Any = config.pluginmanager.get_plugin("capturemanager")
        self._logging: Any = config.pluginmanager.get_plugin("logging-plugin")
        self._files = list(shortcuts.capture_files(config))
        self._handlers: list[Any] = []
        if self._logging:  # They raise if a message cannot be formatted.
            self._handlers = [self._logging.caplog_handler, self._logging.report_handler]
        self._undo: contextlib.ExitStack | None = None
        self._drawn: list[Any] = []
        self._as_made: object = None

    def enter(self) -> None:
        if self._undo is not None and self._look() == self._as_made:
            return
        self.leave()
        self._undo = undo = contextlib.ExitStack()
        if self._config.pluginmanager.has_plugin("warnings"):
            undo.enter_context(self.filtering())
            self._drawn = undo.enter_context(warnings.catch_warnings(record=True))
        for handler in self._handlers:
            handler.reset()
            catching = sys.modules["_pytest.logging"].catching_logs
            undo.enter_context(catching(handler, level=self._logging.log_level))
        if self._capture:
            undo.callback(self._capture.read_global_capture)
            undo.callback(self._capture.suspend_global_capture)
            self._capture.resume_global_capture()
        self._as_made = self._look()

    def leave(self) -> None:
        undo, self._undo = self._undo, None
        if undo is not None:
            undo.close()

    def is_strict(self) -> bool:
        """Whether any warning is an error."""
        with self.filtering():
            return any(action == "error" for action, *_ in warnings.filters)

    def filtering(self) -> contextlib.AbstractContextManager[object]:
        if not self._config.pluginmanager.has_plugin("warnings"):
            return contextlib.nullcontext()
        catching = sys.modules["_pytest.warnings"].catch_warnings_for_item
        return catching(self._config, self._config.hook, "runtest", None)  # type: ignore[no-any-return]

    def _look(self) -> object:
        root = logging.root
        return (
            (sys.stdin, sys.stdout, sys.stderr, warnings.showwarning, len(self._drawn), root.level),
            (*warnings.filters, *root.handlers),
            [(handler.level, len(handler.records)) for handler in self._handlers],
            [file.closed or file.tell() for file in self._files],
        )

"""Trying one bug after another in a fork that lasts, since a new one costs more than most tests.

Such a turn can only show a catch, and the fork goes on only while it is as it was at the start.
That can be seen because its tests are contained: they call no library that could keep a secret.
"""

from __future__ import annotations

import gc
import linecache
import os
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import pytest

from .direct import Direct
from .failures import gist, is_failure
from .files import Files
from .fixtures import is_lasting
from .forks import Origin
from .loop import Rerun
from .orders import COLLECTING, Order, Setting
from .state import State
from .swap import LiveCode

TURN_SECONDS = 0.012
"""No test starts after this. A survivor would run them all again in a fork of its own."""
_exit, _clock = os._exit, time.clock_gettime  # Tests mock the first, and freeze the other clocks.
_LAST_ERROR = ("last_exc", "last_traceback", "last_type", "last_value")


class Turns:
    """A pytest plugin."""

    def __init__(
        self,
        setting: Setting,
        origin: Origin,
        direct: Direct,
        live: LiveCode,
        state: State,
        files: Files,
        item: Callable[[int], pytest.Item],
    ) -> None:
        self._setting = setting
        self._origin = origin
        self._direct = direct
        self._live = live
        self._state = state
        self._files = files
        self._item = item
        self._reruns: dict[int, Rerun] = {}
        self._failure: pytest.TestReport | None = None
        self._gist = ""
        self._is_spoilt = False

    def serve(self) -> NoReturn:
        origin = self._origin
        self._files.listen()
        try:
            if not self._open(origin.order.prelude or ()):
                origin.next_turn({"ending": "refused", "unfit": True}, lasts=False)
            while True:
                self._files.remake_folders()
                result = self._take(origin.order)
                origin.next_turn(result, lasts=not result.get("trail"))
        finally:
            _exit(0)

    def _open(self, prelude: Iterable[int]) -> bool:
        """Run the tests that leave something for the others. It must outlast the turns."""
        for test in prelude:
            if not self._direct.admits(self._item(test)) or self._fails(test, patience=1):
                return False
        if not prelude:
            return True
        is_fit = not (self._is_spoilt or self._files.changes(certainly=True))
        self._left()
        return is_fit

    def _take(self, order: Order) -> dict[str, Any]:
        assert order.swap is not None
        assert order.tests is not None
        if not self._live.apply(order.swap):
            return {"ending": "refused"}
        linecache.clearcache()
        result: dict[str, Any] = {"ending": "passed"}
        end = _clock(time.CLOCK_MONOTONIC) + TURN_SECONDS
        for test in order.tests:
            if self._direct.admits(self._item(test)) and self._fails(test, order.patience):
                result = {"ending": "failed", "test": test, "message": self._gist}
                result |= {"name": self._item(test).nodeid[:1000], **self._insist(test, order)}
                break
            result["test"] = test
            if _clock(time.CLOCK_MONOTONIC) > end:
                break
        self._live.toggle()
        return {**result, "trail": self._left()}

    def _insist(self, test: int, order: Order) -> dict[str, Any]:
        """The test must pass as soon as the bug is out, and fail as soon as it is back."""
        self._live.toggle()
        cleared = not self._fails(test, order.patience)
        self._live.toggle()
        if cleared and self._fails(test, order.patience, through_pytest=True):
            return {"cleared": True, "again": 1}
        return {}

    def _left(self) -> str:
        """A digest of what is not as it was. Garbage goes first, as it can act when it does."""
        self._origin.pulse.beat(COLLECTING, self._origin.order.seconds)
        self._direct.rest()
        for name in _LAST_ERROR:
            vars(sys).pop(name, None)
        gc.collect()
        return self._state.changes() or "spoilt" * (self._is_spoilt or self._direct.is_marked)

    def _fails(self, test: int, patience: float, *, through_pytest: bool = False) -> bool:
        if test not in self._reruns:
            self._reruns[test] = Rerun(self._direct, self._item(test), self._has_failed)
        self._origin.pulse.beat(test, self._setting.seconds[test] * patience)
        has_failed = self._reruns[test].fails(through_pytest=through_pytest)
        if not self._origin.pulse.is_mine:  # The bug has made the test fork.
            _exit(0)
        return has_failed

    def _has_failed(self) -> bool:
        failure, self._failure = self._failure, None
        if failure is not None:
            self._gist = gist(failure)
        return failure is not None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if is_failure(report):
            self._failure = self._failure or report

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> None:
        """Each run ends all fixtures, so what the suite would keep in a wide one is lost here."""
        self._is_spoilt |= is_lasting(fixturedef, request)

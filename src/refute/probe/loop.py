"""The loop over the tests of a trial, which can see a failure again without another fork."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterable
from typing import Any

import pytest

from .direct import Direct, item_of, prepare


class Rerun:
    """Runs one test again and again. Each run has new fixtures, down to the session's."""

    def __init__(self, direct: Direct, test: Any, fails: Callable[[], bool]) -> None:
        """It is made before the first run. `fails` tells of the run that has just ended."""
        self._direct = direct
        self._test = test
        item = item_of(test)
        self._item = item
        self._fails = fails
        doctest = getattr(item, "dtest", None)  # A run empties its globals.
        self._globals = None if doctest is None else dict(doctest.globs)

    def fails(self, *, through_pytest: bool = False) -> bool:
        item = self._item
        item.session._setupstate.teardown_exact(None)
        if self._globals is not None:
            item.dtest.globs.clear()
            item.dtest.globs.update(self._globals)
        elif item.cls is not None:  # Each run of a method has an instance of its own.
            vars(item).pop("_instance", None)
            vars(item).pop("_excinfo", None)
            item._obj = None
        if through_pytest:
            self._direct.rest()
            item.config.hook.pytest_runtest_protocol(item=prepare(self._test), nextitem=None)
        else:
            self._direct.run(self._test, None)
        return self._fails()

    def wavers(self, seeds: range) -> bool:
        """Whether it fails under any of these seeds."""
        for seed in seeds:
            random.seed(seed)
            if self.fails():
                return True
        return False


def tear_down(item: Any, following: Any) -> None:
    """End the wide fixtures that `following` has no use for, as a late part of `item`."""
    stack = item.session._setupstate
    call = pytest.CallInfo.from_call(lambda: stack.teardown_exact(following), "teardown")
    if call.excinfo:
        report = item.ihook.pytest_runtest_makereport(item=item, call=call)
        item.ihook.pytest_runtest_logreport(report=report)


class Loop:
    """A pytest plugin. That of any other plugin comes before it, and pytest's own after."""

    def __init__(
        self, tests: Callable[[], Iterable[Any] | None], run: Callable[[Any, Any], None]
    ) -> None:
        """`tests` gives None to leave them to pytest."""
        self._tests = tests
        self._run = run

    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if session.testsfailed or session.config.option.collectonly:
            return None
        if (tests := self._tests()) is None:
            return None
        for item, following in itertools.pairwise(itertools.chain(tests, [None])):
            self._run(item, following)
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
        return True

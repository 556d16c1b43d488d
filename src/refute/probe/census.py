"""Telling of each test in a baseline: how it ended and, in a survey, what it ran and left."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from .effort import Meter
from .failures import gist, is_failure
from .fixtures import is_lasting
from .orders import Marks, Setting
from .survey import Survey

_clock = time.clock_gettime  # Tests freeze the other clocks.
Wrapper = Generator[None, Any, None]
outermost = pytest.hookimpl(hookwrapper=True, tryfirst=True)


class Census:
    """A pytest plugin."""

    def __init__(self) -> None:
        self._reports: list[pytest.TestReport] = []
        self._wide_depth = 0
        self._wide_seconds = 0.0

    def take(self) -> dict[str, Any]:
        """The facts about the test that has just ended."""
        reports, self._reports = self._reports, []
        facts: dict[str, Any] = {"fixtures": self._wide_seconds}
        self._wide_seconds = 0.0
        if failure := next(filter(is_failure, reports), None):
            return {**facts, "result": "failed", "message": gist(failure)}
        return {**facts, "result": "skipped" if any(r.skipped for r in reports) else "passed"}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    @outermost
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        wide = fixturedef.scope != "function"
        self._wide_depth += wide
        started = _clock(time.CLOCK_MONOTONIC)
        yield
        self._wide_depth -= wide
        if wide and not self._wide_depth:
            self._wide_seconds += _clock(time.CLOCK_MONOTONIC) - started


class Witness:
    """A pytest plugin, which puts the marks and the meter's readings to each test's account."""

    def __init__(self, marks: Marks, setting: Setting) -> None:
        self.survey = Survey(marks, setting)
        self._meter = Meter(setting)
        self._chancy: set[str] = set()
        self._lasting: set[str] = set()
        """Both hold the names of wide fixtures, which run for one test and serve many."""
        self._makers: dict[Any, int | None] = {}
        """The test that made each such fixture that is alive. None is the present one."""
        self._wide_depth = 0
        self._wide_ended = False

    def take(self, item: pytest.Item, number: int, *, writes: bool) -> dict[str, Any]:
        facts, fixtures = self._meter.take(), getattr(item, "fixturenames", ())
        facts["chancy"] |= not self._chancy.isdisjoint(fixtures)
        facts["contained"] &= self._lasting.isdisjoint(fixtures) and not facts["chancy"]
        facts["roves"] = hasattr(getattr(item, "function", None), "is_hypothesis_test")
        older = [(n, d.scope) for d, n in self._makers.items() if writes and n is not None]
        facts["makers"] = [(n, scope in ("class", "module")) for n, scope in older]
        self._makers = {d: number if n is None else n for d, n in self._makers.items()}
        return {**facts, "writes": writes, **self.survey.take()}

    def around(self, phase: str) -> contextlib.AbstractContextManager[object]:
        """For a test that is run without pytest's hooks."""
        if phase == "teardown":
            return self._tearing_down(self._meter)
        return self._meter if phase == "call" else contextlib.nullcontext()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        with self._meter:
            yield

    @outermost
    def pytest_runtest_teardown(self) -> Wrapper:
        with self._tearing_down(contextlib.nullcontext()):
            yield

    @outermost
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        wide = fixturedef.scope != "function"
        if is_lasting(fixturedef, request):
            self._lasting.add(fixturedef.argname)
            self._makers[fixturedef] = None
        if wide:
            self.survey.gather(shared=self._wide_depth > 0)
        self._wide_depth += wide
        with self._meter:
            yield
        self._wide_depth -= wide
        if wide:
            self._chancy.update([fixturedef.argname] * self._meter.chancy)
            self.survey.gather(shared=True)

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef.scope != "function":
            self._wide_ended = True
            self._makers.pop(fixturedef, None)
            # A change of parameter ends a fixture in the next test's set-up.
            self.survey.gather(shared=True)

    @contextlib.contextmanager
    def _tearing_down(self, within: contextlib.AbstractContextManager[object]) -> Iterator[None]:
        self.survey.gather()
        self._wide_ended = False
        try:
            with within:
                yield
        finally:
            self.survey.gather(shared=self._wide_ended)

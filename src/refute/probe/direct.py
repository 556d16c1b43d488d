"""Running a test without pytest's hooks and reports, which cost ten times what most tests do.

Only pytest's own plugins are passed over, and what they do that a test could notice is done here:
warning filters, captured output, log handlers, and errors from finalisers and threads. Whatever a
test raises goes to pytest to be judged. A test that any other hook could touch is left to pytest.
"""

from __future__ import annotations

import importlib
import inspect
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

import pytest

from .surroundings import Surroundings

_STAGES = (
    "protocol",
    "logstart",
    "setup",
    "call",
    "teardown",
    "makereport",
    "logreport",
    "logfinish",
)
_HOOKS = (*(f"runtest_{stage}" for stage in _STAGES), "pyfunc_call")
# These act only on tests of their own kind, and `admits` lets in none of those.
IDLE = ("_hypothesis_pytestplugin", "anyio.", "pytest_asyncio.", "pytest_cov.", "xdist.")
_OURS = ("_pytest.", "_refute_probe.")
_KINDS = frozenset(
    {"_pytest.python.Function", "_pytest.unittest.TestCaseFunction", "_pytest.doctest.DoctestItem"}
)
_JUDGING_MARKS = frozenset({"filterwarnings", "skip", "skipif", "xfail"})
# The other built-in fixtures, such as `caplog` and `tmp_path`, rely on their plugins' hooks.
_FIXTURE_HOMES = frozenset(
    f"_pytest.{name}"
    for name in ("doctest", "fixtures", "monkeypatch", "python", "recwarn", "unittest")
)
_LATE_ERRORS = {
    "unraisableexception": "collect_unraisable",
    "threadexception": "collect_thread_exception",
}
_VARIABLE = "PYTEST_CURRENT_TEST"
Around = Callable[[str], AbstractContextManager[object]]
"""Wraps "setup", "call" or "teardown"."""
_skipping: Any = importlib.import_module("_pytest.skipping")
_python: Any = importlib.import_module("_pytest.python")


class Case:
    """One set of arguments for an item that stands for a whole parametrized function."""

    def __init__(self, nodeid: str, item: pytest.Function, arguments: dict[str, object]) -> None:
        self.nodeid = nodeid
        self.item = item
        self.arguments = arguments


class Direct:
    def __init__(self, config: pytest.Config, around: Around) -> None:
        self._config = config
        self._around = around
        self._admitted: dict[object, bool] = {}
        plugins = config.pluginmanager
        self._surroundings = Surroundings(config)
        self.is_marked = False
        """A test has added a mark as it ran, so all that follow are left to pytest."""
        self._plain_fixtures: dict[int, bool] = {}
        self._plain_parents: dict[object, bool] = {}
        self._late: list[Callable[[pytest.Config], None]] = []
        self._is_possible = not any(
            config.getoption(name, False) for name in ("setuponly", "setupshow", "setupplan")
        )
        self._wants_leniency = False
        for name, collect in _LATE_ERRORS.items():
            if plugins.has_plugin(name):
                found = getattr(importlib.import_module(f"_pytest.{name}"), collect, None)
                if found:
                    self._late.append(found)
                else:  # Before pytest 8.4 the hook itself listens. That matters only as an error.
                    self._wants_leniency = True

    def admits(self, item: Any) -> bool:
        if type(item) is Case:
            return True
        if item not in self._admitted:
            self._admitted[item] = self._is_plain(item)
        return self._admitted[item] and not self.is_marked

    def _is_plain(self, item: Any) -> bool:
        kind = type(item)
        if not self._is_possible or f"{kind.__module__}.{kind.__name__}" not in _KINDS:
            return False
        if self._wants_leniency and self._surroundings.is_strict():
            return False
        function = getattr(item, "obj", None)
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            return False
        return (
            not hasattr(function, "is_hypothesis_test")
            and _JUDGING_MARKS.isdisjoint(mark.name for mark in item.own_markers)
            and self._admits_under(item.parent)
            and self._has_plain_fixtures(item._fixtureinfo)
        )

    def run(self, test: Any, following: Any) -> None:
        """Failures go to `pytest_runtest_logreport`, as they would from pytest."""
        self._surroundings.enter()
        is_case = type(test) is Case
        item = test.item if is_case else test
        stack = item.session._setupstate
        if is_case and item in stack.stack:  # It has no fixtures, so there is nothing to renew.
            item.funcargs, is_ready = dict(test.arguments), True
        else:
            prepare(test)
            is_ready = self._phase(test, item, "setup", lambda: stack.setup(item))
        if is_ready:
            self._phase(test, item, "call", lambda: _call(item))
        following = item_of(following)
        if not (is_ready and following is item):
            self._phase(test, item, "teardown", lambda: stack.teardown_exact(following))
            item._request, item.funcargs = False, None

    def rest(self) -> None:
        """Put the process back as pytest leaves it between two tests."""
        os.environ.pop(_VARIABLE, None)
        self._surroundings.leave()

    def collecting(self) -> AbstractContextManager[object]:
        self.rest()
        return self._surroundings.filtering()

    def _admits_under(self, parent: Any) -> bool:
        if parent not in self._plain_parents:
            marks = (mark.name for mark in parent.iter_markers())
            is_plain = is_unhooked(parent.ihook, _HOOKS) and _JUDGING_MARKS.isdisjoint(marks)
            self._plain_parents[parent] = is_plain
        return self._plain_parents[parent]

    def _phase(self, test: Any, item: Any, when: Any, act: Callable[[], object]) -> bool:
        os.environ[_VARIABLE] = f"{test.nodeid} ({when})".replace("\0", "(null)")
        error: BaseException | None = None
        try:
            with self._around(when):
                act()
            if when == "teardown":
                os.environ.pop(_VARIABLE)
            for collect in self._late:
                collect(self._config)
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as raised:
            error = raised
        if self.is_marked:
            item.stash[_skipping.xfailed_key] = _skipping.evaluate_xfail_marks(item)
        elif error is None and not getattr(item, "_excinfo", None):  # unittest's are put there.
            return True

        def again() -> None:
            if error is not None:
                raise error

        call = pytest.CallInfo.from_call(again, when)
        report = item.ihook.pytest_runtest_makereport(item=item, call=call)
        item.ihook.pytest_runtest_logreport(report=report)
        return bool(report.passed)

    def _has_plain_fixtures(self, info: Any) -> bool:
        if id(info) not in self._plain_fixtures:
            homes = {str(d.func.__module__) for ds in info.name2fixturedefs.values() for d in ds}
            built_in = {home for home in homes if home.startswith("_pytest.")}
            self._plain_fixtures[id(info)] = built_in <= _FIXTURE_HOMES
        return self._plain_fixtures[id(info)]

    def notice_marks(self) -> None:
        """A test can mark itself or others, as it runs, as expected to fail."""
        node: Any = pytest.Item.__mro__[1]
        add = node.add_marker

        def add_marker(*given: Any, **named: Any) -> None:
            self.is_marked = True
            add(*given, **named)

        node.add_marker = add_marker


def is_unhooked(hooks: Any, names: Iterable[str]) -> bool:
    """Whether no plugin or conftest.py has a say in these hooks."""
    found = (h for name in names for h in getattr(hooks, f"pytest_{name}").get_hookimpls())
    return all(str(hook.function.__module__).startswith((*_OURS, *IDLE)) for hook in found)


def item_of(test: Any) -> Any:
    return test.item if type(test) is Case else test


def prepare(test: Any) -> Any:
    """Gives the item to run, with its parameters in place. pytest would make a fixture of each."""
    item = item_of(test)
    if not item._request:
        item._initrequest()
    item.funcargs.update(test.arguments if type(test) is Case else _parameters(item))
    return item


def _call(item: Any) -> None:
    if type(item) is not pytest.Function:
        item.runtest()
    else:
        _python.pytest_pyfunc_call(item)


def _parameters(item: Any) -> dict[str, object]:
    if not (hasattr(item, "callspec") and hasattr(_python, "get_direct_param_fixture_func")):
        return {}
    definitions = item._fixtureinfo.name2fixturedefs
    return {
        name: value
        for name, value in item.callspec.params.items()
        if (found := definitions.get(name))
        and found[-1].func is _python.get_direct_param_fixture_func
        and found[-1].scope == "function"
    }

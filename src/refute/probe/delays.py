"""Making a test's item only when its turn is near, where a bug makes each trial collect anew.

Every test module is still imported first, since that can act on any test. What is put off is
pytest's own work, which most trials fail before they need.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import pytest

from . import roster
from .bundles import HOOKS, is_choosy
from .direct import is_unhooked

_runner: Any = importlib.import_module("_pytest.runner")


class Strayed(Exception):
    """The tests are not the baseline's, so they must be collected in the usual way."""


class Lineage:
    """A pytest plugin, which finds out whether the tests run just as they are collected."""

    def __init__(self) -> None:
        self._collected: list[pytest.Item] = []

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._collected.append(item)

    def is_straight(self, session: pytest.Session) -> bool:
        is_plain = is_unhooked(session.config.hook, HOOKS) and not is_choosy(session.config)
        return is_plain and self._collected == session.items


class Delayer:
    def __init__(
        self, session: pytest.Session, within: Callable[[], AbstractContextManager[object]]
    ) -> None:
        """`within` sets the process up for collecting, between two tests."""
        self.is_late = False
        """Whether the tests have begun."""
        self._within = within
        self._usual: Callable[[Any], Iterator[Any]] = session.genitems
        self._nodes: list[Any] = []
        vars(session)["genitems"] = self._generate

    def tests(
        self, known: Sequence[str], unpack: Callable[[Iterable[Any]], Iterable[Any]]
    ) -> Iterator[tuple[int, Any]]:
        """Each with its number. Raises `Strayed`."""
        self.is_late = True
        numbers = iter(range(len(known)))
        for test in (test for node in self._nodes for test in unpack(self._units(node))):
            number = next(numbers, None)
            if number is None or roster.function(known[number]) != roster.function(test.nodeid):
                raise Strayed
            yield number, test
        if next(numbers, None) is not None:
            raise Strayed

    def _generate(self, node: Any) -> Iterator[Any]:
        if not (isinstance(node, pytest.Item) or _imports(node)):
            return self._usual(node)
        self._nodes.append(node)
        return iter(())

    def _units(self, node: Any) -> Iterator[Any]:
        """A module's classes are collected one at a time."""
        if isinstance(node, pytest.Item):
            yield node
            return
        with self._within():
            report = _runner.collect_one_node(node)
        if not report.passed:
            raise Strayed
        for part in report.result:
            yield from self._units(part)


def _imports(node: Any) -> bool:
    """Whether this is a test module that loads. If it does not, pytest is left to say so."""
    if type(node) is not pytest.Module:
        return False
    try:
        return node.obj is not None
    except BaseException as error:
        raised = error

    def again() -> None:
        raise raised

    vars(node)["_getobj"] = again
    return False

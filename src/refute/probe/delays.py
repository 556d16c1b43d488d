"""Making a test's item only when its turn is near, where a bug makes each trial collect anew.

Every test module is still imported first, since that can act on any test. What is put off is
pytest's own work, which most trials fail before they need.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from types import FunctionType
from typing import Any

import pytest

from . import roster
from .bundles import HOOKS, is_choosy
from .direct import is_unhooked
from .objects import identical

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
        self._tables: dict[object, list[tuple[object, list[object]]]] = {}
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
        if isinstance(node, pytest.Item):
            self._nodes.append(node)
        elif (
            type(node) is pytest.Module
            and _imports(node)
            and (tables := _tables(node.obj)) is not None
        ):
            self._nodes.append(node)
            self._tables[node] = [(table, _cells(table)) for table in tables]
        else:
            return self._usual(node)
        return iter(())

    def _units(self, node: Any) -> Iterator[Any]:
        """A module's classes are collected one at a time."""
        if isinstance(node, pytest.Item):
            yield node
            return
        for table, cells in self._tables[node.getparent(pytest.Module)]:
            if not identical(_cells(table), cells):
                raise Strayed  # pytest would have read it before it changed.
        with self._within():
            report = _runner.collect_one_node(node)
        if not report.passed:
            raise Strayed
        for part in report.result:
            yield from self._units(part)


def _imports(node: Any) -> bool:
    """Whether the module loads, within pytest's hooks. If it does not, pytest is left to say so."""
    errors: list[BaseException] = []

    def load() -> list[object]:
        try:
            return [node.obj][:0]
        except BaseException as error:
            errors.append(error)
            return []

    def again() -> None:
        raise errors[0]

    vars(node)["collect"] = load
    _runner.collect_one_node(node)
    del vars(node)["collect"]
    if errors:
        vars(node)["_getobj"] = again
    return not errors


def _tables(module: object) -> list[Any] | None:
    """The parameters in a module that could yet change, or None if that could not be seen."""
    found, holders, seen = {}, [module], set[int]()
    for holder in holders:
        names = vars(holder)
        if "pytest_generate_tests" in names:
            return None
        marks = names.get("pytestmark", [])
        for mark in marks if type(marks) in (list, tuple) else [marks]:
            if getattr(mark, "name", "") == "parametrize":
                table = mark.args[1] if mark.args[1:] else mark.kwargs.get("argvalues")
                if type(table) not in (list, tuple, set, frozenset, range, str):
                    return None
                found[id(table)] = table
        for value in () if type(holder) is FunctionType else names.values():
            value = value.__func__ if type(value) in (classmethod, staticmethod) else value
            if type(value) is FunctionType:
                holders += [value] * ("pytestmark" in vars(value))
            elif issubclass(type(value), type):
                holders += [base for base in value.__mro__[:-1] if id(base) not in seen]
                seen.update(map(id, value.__mro__))
    return [table for table in found.values() if type(table) not in (range, str)]


def _cells(table: Any) -> list[object]:
    """pytest takes a row apart as it collects, unless that is the one argument."""
    return [*table, *(cell for row in table if type(row) is list for cell in row)]

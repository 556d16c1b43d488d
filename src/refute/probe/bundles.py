"""Collecting a parametrized function as one item, where a bug makes each trial collect anew.

Making an id and an item for each case costs more than running it. This is done only for a function
that takes nothing but its parameters, and has as many cases as it had in the baseline.
"""

from __future__ import annotations

import enum
import functools
import inspect
import itertools
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from types import FunctionType
from typing import Any

import pytest

from .direct import Case, Direct, is_unhooked

HOOKS = (
    *("collection_modifyitems", "collection_finish", "generate_tests", "itemcollected"),
    *("make_parametrize_id", "pycollect_makeitem"),
)
_CHOICES = ("keyword", "markexpr", "deselect")
_STRICTNESS = ("strict", "strict_parametrization_ids")  # Two cases with one id are then an error.
_ASKED = ("__class__", "__getattr__", "__getattribute__", "__name__")
_PARAMETER_SET = type(pytest.param())


class Bundler:
    """A pytest plugin."""

    def __init__(
        self, config: pytest.Config, direct: Direct, known: Sequence[str], aside: Sequence[str]
    ) -> None:
        self._direct = direct
        self._cases: dict[pytest.Item, list[Case]] = {}
        self._ids: dict[str, list[str]] = defaultdict(list)
        for test in () if is_choosy(config) else known:
            self._ids[test.partition("[")[0]].append(test)
        for test in aside:  # Only its id tells which case it is.
            self._ids.pop(test.partition("[")[0], None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: object) -> object:
        ids = self._ids.get(f"{collector.nodeid}::{name}")
        if not ids or type(collector) is not pytest.Module or type(obj) is not FunctionType:
            return None
        if "pytest_generate_tests" in vars(collector.obj) or inspect.isgeneratorfunction(obj):
            return None
        if not (getattr(obj, "__test__", True) and is_unhooked(collector.ihook, HOOKS)):
            return None
        item: Any = pytest.Function.from_parent(collector, name=name)
        tables = [list(_rows(mark)) for mark in item.iter_markers("parametrize")]
        if not (tables and all(table and all(table) for table in tables)):
            return None
        names = sorted(name for table in tables for name in table[0])
        rows = [
            {k: v for part in row for k, v in part.items()} for row in itertools.product(*tables)
        ]
        is_plain = names == sorted(item.fixturenames) == sorted(item._fixtureinfo.argnames)
        if not (is_plain and len(rows) == len(ids) and self._direct.admits(item)):
            return None
        self._cases[item] = [Case(test, item, row) for test, row in zip(ids, rows, strict=True)]
        return item

    def unpacked(self, items: Iterable[pytest.Item]) -> Iterator[Any]:
        return (case for item in items for case in self._cases.get(item, [item]))


def _rows(mark: pytest.Mark) -> Iterator[dict[str, object]]:
    """The arguments of each case, or none for one that pytest may take in any other way."""
    if mark.kwargs or len(mark.args) != 2 or type(mark.args[1]) not in (list, tuple, set, range):
        return
    names, rows = mark.args
    is_bare = type(names) is str and "," not in names
    if type(names) is str:
        names = [name.strip() for name in names.split(",")]
    for row in rows:
        values = (row,) if is_bare else row
        is_usual = type(row) is not _PARAMETER_SET and type(values) in (list, tuple)
        is_usual = is_usual and all(map(_is_named_unasked, set(map(type, values))))
        yield (
            dict(zip(names, values, strict=True)) if is_usual and len(values) == len(names) else {}
        )


@functools.cache
def _is_named_unasked(kind: type) -> bool:
    """Whether pytest gives such a value an id without running the project's code, bug and all."""
    own = [b for b in kind.__mro__ if b.__module__.partition(".")[0] not in sys.stdlib_module_names]
    if own and issubclass(kind, (bytes, complex, enum.Enum, float, int, str)):
        return False
    return not any(name in vars(base) for base in own for name in _ASKED)


def is_choosy(config: pytest.Config) -> bool:
    """Whether the ids of the cases matter."""
    chooses = any(config.getoption(name, None) for name in _CHOICES)
    return chooses or any("::" in word for word in config.args) or any(_settings(config))


def _settings(config: pytest.Config) -> Iterator[object]:
    for name in _STRICTNESS:
        try:
            yield config.getini(name)
        except ValueError:  # An older pytest.
            continue

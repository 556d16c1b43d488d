"""Finding the few among many objects that may have changed, at the speed of C."""

from __future__ import annotations

import gc
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from .objects import identical

Watched = tuple[object, list[object]]
"""An object, and what it was last seen to refer to."""
_GROUP = 24
_FENCE = (object(),)
"""Stands between two objects, or a value could move from the one to the other unseen."""


class Glances:
    def __init__(self) -> None:
        self._groups: list[_Group] = []

    def add(self, watched: Sequence[Watched]) -> None:
        self._groups += (_Group(watched[n : n + _GROUP]) for n in range(0, len(watched), _GROUP))

    def suspects(self) -> Iterator[Watched]:
        """Any other object refers to just what it did at the last call."""
        for group in self._groups:
            if group.has_changed():
                yield from group.watched


class _Group:
    def __init__(self, watched: Sequence[Watched]) -> None:
        self.watched = watched
        self._things = [part for thing, _ in watched for part in (thing, _FENCE)]
        self._dicts: list[Any] = [thing for thing, _ in watched if type(thing) is dict]
        self._seen = self._glance()

    def has_changed(self) -> bool:
        if identical(now := self._glance(), self._seen):
            return False
        self._seen = now
        return True

    def _glance(self) -> list[object]:
        found = gc.get_referents(*self._things)
        found += itertools.chain.from_iterable(self._dicts)
        return found

"""Working out, beside the original code, what each of many edited expressions would have given.

A guarded source runs this file as it loads, in any process, so it imports nothing of the probe's.
"""

from __future__ import annotations

import builtins
import inspect
import json
import mmap
from collections.abc import Callable
from pathlib import Path
from types import MemberDescriptorType, ModuleType
from typing import Any

EDITS, MARKS = "shadows.json", "shadows"
"""The second file has two bytes for each edit. The first is set once its values have differed, or
could not be compared, and the next once it has run."""
FUNCTIONS = ("abs", "bool", "float", "int", "len", "max", "min", "round", "str")
MAX_COMPARISONS = 20_000
CODEC_WORDS = frozenset({"ascii", "latin-1", "utf-8", "utf8", "ignore", "replace", "strict"})
"""Any other codec or handler of errors could be the project's own."""
_MAX_ITEMS = 64
_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_PLAIN_LOOKUPS = [kind.__getattribute__ for kind in (object, dict, list, ModuleType)]
_static = inspect.getattr_static


class Shadows:
    def __init__(self, folder: str) -> None:
        self._edits = json.loads(Path(folder, EDITS).read_text(encoding="ascii"))
        with Path(folder, MARKS).open("r+b") as file:
            self.marks = mmap.mmap(file.fileno(), 0)
        self._functions = {id(getattr(builtins, name)) for name in FUNCTIONS}
        self._made: dict[int, Any] = {}
        self._counts = [0] * len(self._edits)

    def compare(self, number: int, named: Callable[[], list[object]]) -> None:
        """`named` gives the value of each name in the two expressions, if all are bound."""
        self._counts[number] += 1
        self.marks[2 * number + 1] = 1
        is_same = False
        try:
            is_same = self._counts[number] <= MAX_COMPARISONS and self._is_same(number, named())
        except Exception:
            return
        finally:
            if not is_same:
                self.marks[2 * number] = 1

    def _is_same(self, number: int, named: list[object]) -> bool:
        source, paths, words = self._edits[number]
        operands = [_follow(named[name], attributes) for name, attributes in paths]
        if not all(_is_fixed(value) or id(value) in self._functions for value in operands):
            return False
        if not all(operands[place] in CODEC_WORDS for place in words):
            return False
        if number not in self._made:
            self._made[number] = eval(source, {})
        old, new = self._made[number](*operands)
        # Whoever gets the result could ask whether it is the very thing that was passed in.
        is_alike = all((old is operand) == (new is operand) for operand in operands)
        return is_alike and type(old) is type(new) and repr(old) == repr(new)


def bind(folder: str) -> None:
    shadows = Shadows(folder)
    names = {"__refute_settled__": shadows.marks.__getitem__, "__refute_shadow__": shadows.compare}
    vars(builtins).update(names)


def _follow(thing: Any, attributes: list[str]) -> object:
    """Raises, rather than run any code of the project's."""
    for name in attributes:
        if _static(type(thing), "__getattribute__") not in _PLAIN_LOOKUPS:
            raise TypeError(name)
        found = _static(thing, name)
        if type(found) is MemberDescriptorType:
            found = getattr(thing, name)
        elif _static(type(found), "__get__", None) is not None:
            raise TypeError(name)
        thing = found
    return thing


def _is_fixed(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return len(value) <= _MAX_ITEMS and all(map(_is_fixed, value))
    return type(value) in _ATOMS

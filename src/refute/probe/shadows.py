"""Working out, beside the original code, what each of many edited expressions would have given.

A guarded source runs this file as it loads, in any process, so it imports nothing of the probe's.
"""

from __future__ import annotations

import builtins
import json
import mmap
from collections.abc import Callable
from pathlib import Path
from types import MemberDescriptorType, ModuleType
from typing import Any

EDITS, MARKS = "shadows.json", "shadows"
"""The first file holds the number of comparisons allowed, and the edits. The second has two bytes
for each edit: whether its values have differed or could not be compared, and whether it has run."""
FUNCTIONS = ("abs", "bool", "float", "int", "len", "max", "min", "round", "str")
CODEC_WORDS = frozenset({"ascii", "latin-1", "utf-8", "utf8", "ignore", "replace", "strict"})
"""Any other codec or handler of errors could be the project's own."""
_MAX_ITEMS = 64
_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_PLAIN_LOOKUPS = [kind.__getattribute__ for kind in (object, dict, list, ModuleType)]
_MISSING = object()
_bases, _namespace = (vars(type)[name].__get__ for name in ("__mro__", "__dict__"))
_GREED = 8
"""No edit gets more than this share of the comparisons."""


class Shadows:
    def __init__(self, folder: str) -> None:
        self._left, self._edits = json.loads(Path(folder, EDITS).read_text(encoding="ascii"))
        with Path(folder, MARKS).open("r+b") as file:
            self.marks = mmap.mmap(file.fileno(), 0)
        self._functions = {id(getattr(builtins, name)) for name in FUNCTIONS}
        self._made: dict[int, Any] = {}
        self._shares = [self._left // _GREED] * len(self._edits)

    def compare(self, number: int, named: Callable[[], list[object]]) -> None:
        """`named` gives the value of each name in the two expressions, if all are bound."""
        self._left -= 1
        self._shares[number] -= 1
        self.marks[2 * number + 1] = 1
        is_same = False
        try:
            is_same = min(self._left, self._shares[number]) >= 0 and self._is_same(number, named())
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
        if _inherited(type(thing), "__getattribute__") not in _PLAIN_LOOKUPS:
            raise TypeError(name)
        kind = type(_inherited(type(thing), name))
        if kind is not MemberDescriptorType and _inherited(kind, "__get__") is not _MISSING:
            raise TypeError(name)
        thing = object.__getattribute__(thing, name)
    return thing


def _inherited(kind: type, name: str) -> object:
    for base in _bases(kind):
        if name in (names := _namespace(base)):
            return names[name]
    return _MISSING


def _is_fixed(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return len(value) <= _MAX_ITEMS and all(map(_is_fixed, value))
    return type(value) in _ATOMS

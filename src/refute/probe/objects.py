"""Looking inside any object without running its code: what it refers to, and what else it holds."""

from __future__ import annotations

import contextlib
import functools
import gc
import hashlib
import io
import itertools
import logging
import operator
import random
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FunctionType, GeneratorType, ModuleType
from typing import Any

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, type(...), CodeType})
UNORDERED = (set, type(functools.lru_cache(len)))
"""Where the order of what an object refers to changes without meaning anything."""

# Entries that Python, unittest and pytest add to a namespace as they go.
_BOOKKEEPING = frozenset(
    {
        "__annotations__",
        "__annotations_cache__",
        "__builtins__",
        "__loader__",
        "__slotnames__",
        "__spec__",
        "__warningregistry__",
        "_abc_impl",
        "tearDown_exceptions",
    }
)
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
_MAX_BUFFER_BYTES = 2**22

Reader = Callable[[Any], object]


def parts(thing: Any) -> list[Any]:
    """What an object refers to. A function's code and globals are not part of it."""
    kind = type(thing)
    if kind is dict:
        kept = [p for p in list(thing.items()) if type(p[0]) is not str or p[0] not in _BOOKKEEPING]
        return list(itertools.chain.from_iterable(kept))
    if kind is FunctionType:
        return [thing.__dict__, thing.__defaults__, thing.__kwdefaults__, thing.__closure__]
    if issubclass(kind, logging.Logger):
        return [thing.filters]
    if not issubclass(kind, (type, ModuleType)):
        # Asking for the dictionary creates it, which would otherwise look like a change later.
        with contextlib.suppress(Exception):
            if kind.__dictoffset__:
                object.__getattribute__(thing, "__dict__")
    found = gc.get_referents(thing)
    return [*found, *dict.keys(thing)] if issubclass(kind, dict) else found


def identical(one: list[object], other: list[object]) -> bool:
    return len(one) == len(other) and all(map(operator.is_, one, other))


def is_native(kind: type) -> bool:
    """Whether instances can hold more than references: a base is written in C, and no container."""
    return any(
        base not in (object, dict, list, set, frozenset, tuple)
        and not issubclass(base, BaseException)
        and (
            base.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) != _HEAP_TYPE
            or type(vars(base).get("__new__")) is BuiltinFunctionType
        )
        for base in kind.__mro__
    )


def reader(thing: Any) -> Reader | None:
    """How to read the changeable part of an object that `parts` does not show, if it has one."""
    kind = type(thing)
    if issubclass(kind, logging.Logger):
        return operator.attrgetter("level", "disabled", "propagate")
    if not is_native(kind):
        return None
    if issubclass(kind, random.Random):
        return random.Random.getstate
    if issubclass(kind, (io.BytesIO, io.StringIO)):
        return lambda stream: (stream.tell(), stream.getvalue())
    if issubclass(kind, (io.RawIOBase, io.BufferedIOBase)):  # Asking a text file would flush it.
        return _position
    if kind is GeneratorType:
        return lambda generator: generator.gi_frame and generator.gi_frame.f_lasti
    if kind is itertools.count or kind.__name__ in ("Context", "lock"):
        return lambda native: repr(native).partition(" at 0x")[0]
    if hasattr(kind, "total_changes"):
        return _rows_changed
    if hasattr(kind, "__length_hint__"):
        return operator.length_hint
    with contextlib.suppress(Exception), memoryview(thing):
        return _buffer
    return None


def read(how: Reader, thing: object) -> object:
    try:
        return how(thing)
    except Exception as error:  # Such as a closed stream.
        return type(error).__name__


def is_partial(how: Reader) -> bool:
    """Whether a reader shows that something has changed, but not to what."""
    return how in (_position, _rows_changed)


def _position(stream: Any) -> object:
    return stream.tell()


def _rows_changed(connection: Any) -> object:
    return connection.total_changes


def _buffer(thing: Any) -> object:
    with memoryview(thing) as view:
        if view.nbytes > _MAX_BUFFER_BYTES:
            return view.nbytes
        return hashlib.sha256(view.tobytes()).digest()

"""What one test can leave for the next: all that the project's modules and wide fixtures hold.

A test that changes none of it can be left out of a run without the others noticing. And if a bug
changes it just as the original code does, no later test can notice the bug without running it.
"""

from __future__ import annotations

import contextvars
import hashlib
import operator
import os
import pickle
import random
import sys
from collections.abc import Iterable, Iterator
from types import BuiltinFunctionType, CellType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from . import objects, process
from .family import has_working_children
from .files import Files
from .glances import Glances, Watched
from .objects import ATOMS, Reader
from .orders import Setting

MAX_OBJECTS = 200_000
_MACHINERY = ("_pytest", "pluggy", "_refute_probe", "_frozen_importlib", "hypothesis")
_TRANSPARENT = frozenset(
    {"builtins", "_collections", "collections", "functools", "_functools", "types", "weakref"}
)
_RENEWED = ("_active_limbo_lock", "_shutdown_locks", "_shutdown_locks_lock")


class State:
    _around: dict[str, object]
    _loaded: set[str]
    _values: list[object]
    _context: list[object]
    _glances: Glances

    def __init__(
        self, setting: Setting, files: Files, test_files: Iterable[str], *, reseeded: bool
    ) -> None:
        """`reseeded` says that a plugin seeds `random` anew for each test."""
        self.scope: str | None = None
        """The test file that alone could see the latest changes, if there is one."""
        self._test_files = frozenset(test_files)
        self._reseeded = reseeded
        self.fixtures: dict[object, object] = {}
        """The values of the fixtures that outlive a test, while they live."""
        self._owns = setting.owns
        self._files = files
        self._ownership: dict[str, bool] = {}
        self._module_count = 0
        self._modules: dict[str, ModuleType] = {}
        self._take()

    def add_fixture(self, key: object, value: object) -> None:
        """Making a fixture is no change: any test that needs it can make it."""
        self.fixtures[key] = value
        self._walk([value])

    def changes(self) -> str:
        """A digest of what has changed since the last call, or "" if nothing has.

        Two runs give the same digest only if they made the same changes. Where that cannot be
        told, the digest is one that nothing will match.
        """
        if len(self._places) > MAX_OBJECTS:
            self.scope = None
            return _unique()
        found: list[Any] = [*self._files.changes()]
        around = self._surroundings()
        found += [(key, now) for key, now in around.items() if now != self._around[key]]
        if "threads" in dict(found) or has_working_children():
            found.append(_unique())  # They may do anything, and keep what they are told.
        values = [objects.read(how, thing) for how, thing in self._opaque]
        moved = [n for n, value in enumerate(values) if value != self._values[n]]
        found += [_unique() for n in moved if objects.is_partial(self._opaque[n][0])]
        self._around, self._values = around, values
        stale = [(t, was) for t, was in self._glances.suspects() if not self._is_as(t, was)]
        roots: list[Any] = [m for n, m in self._own_modules().items() if n not in self._loaded]
        context = [*contextvars.copy_context().values()]
        if not _alike(context, self._context, context):
            roots.append(context)
        if not (found or moved or stale or roots):
            return ""
        things = (*(self._opaque[n][1] for n in moved), *(thing for thing, _ in stale))
        scopes = {self._scopes.get(id(thing)) for thing in things}
        self.scope = scopes.pop() if len(scopes) == 1 and not (found or roots) else None
        digest = hashlib.sha256(ascii((found, [(n, values[n]) for n in moved])).encode())
        for word in self._describe([*roots, *(thing for thing, _ in stale)]):
            digest.update(word.encode("utf-8", "backslashreplace") + b"\0")
        if roots or not all(self._extend(thing, was) for thing, was in stale):
            self._take()
        return digest.hexdigest()

    def _is_as(self, thing: object, view: list[object]) -> bool:
        return _alike(thing, view, self._view(thing))

    def _extend(self, thing: object, view: list[object]) -> bool:
        """Follow a change that let go of nothing. Holding on to garbage would keep it alive."""
        now = self._view(thing)
        kept = set(map(id, now))
        if any(type(part) not in ATOMS and id(part) not in kept for part in view):
            return False
        view[:] = now
        if id(thing) not in self._shallow:
            self._walk(now, self._scopes.get(id(thing)))
        return True

    def _take(self) -> None:
        self._places: dict[int, int] = {}
        self._held: list[object] = []
        self._shallow: set[int] = set()
        self._opaque: list[tuple[Reader, object]] = []
        self._values = []
        self._glances = Glances()
        self._loaded = set(self._own_modules())
        self._namespaces = {
            id(vars(module)) for module in list(sys.modules.values()) if type(module) is ModuleType
        } - {id(vars(module)) for module in self._modules.values()}
        self._streams = set(map(id, (sys.modules, os.environ, sys.stdin, sys.stdout, sys.stderr)))
        self._context = [*contextvars.copy_context().values()]
        self._around = self._surroundings()
        self._scopes: dict[int, str] = {}
        files = [(module, vars(module)["__file__"]) for module in self._modules.values()]
        self._test_modules = {id(module) for module, file in files if file in self._test_files}
        for module, file in files:
            self._walk([module], file if file in self._test_files else None)
        self._walk([*self.fixtures.values(), *self._context])

    def _walk(self, pending: list[Any], scope: str | None = None) -> None:
        """Watch all that `pending` leads to. What two scopes can reach belongs to neither."""
        watched: list[Watched] = []
        while pending and len(self._places) <= MAX_OBJECTS:
            thing = pending.pop()
            kind = type(thing)
            if kind in ATOMS:
                continue
            if (address := id(thing)) in self._places:
                if self._scopes.get(address, scope) != scope:
                    del self._scopes[address]
                    pending += self._onward(thing, objects.parts(thing))
                continue
            self._places[address] = len(self._held)
            self._held.append(thing)
            if self._is_boundary(thing):
                if kind is ModuleType and thing is not sys:
                    watched += self._settings_of(thing)
                continue
            view = objects.parts(thing)
            pending += self._onward(thing, view)
            if scope:
                self._scopes[address] = scope
            if kind not in (tuple, frozenset, FunctionType):
                watched.append((thing, view))
                if kind not in (dict, list, set, CellType) and (how := objects.reader(thing)):
                    self._opaque.append((how, thing))
                    self._values.append(objects.read(how, thing))
        self._glances.add(watched)

    def _onward(self, thing: Any, parts: list[Any]) -> list[Any]:
        if type(thing) is FunctionType:
            return [*parts, thing.__globals__]
        if type(thing) is dict and "__path__" in thing:  # A package names its modules unasked.
            return [part for part in parts if id(part) not in self._test_modules]
        return parts

    def _settings_of(self, module: ModuleType) -> Iterator[Watched]:
        """Of a library that the project imports, watch its names and its public tables."""
        names = vars(module)
        tables = [v for n, v in names.items() if type(v) in (dict, list, set) and n[:1] != "_"]
        for table in (names, *tables):
            if id(table) not in self._shallow and table is not sys.modules:
                self._shallow.add(id(table))
                yield table, self._view(table)

    def _view(self, thing: Any) -> list[object]:
        found = objects.parts(thing)
        if id(thing) in self._namespaces:  # A lazy import is no change, nor is a doctest's `_`.
            pairs = zip(found[::2], found[1::2], strict=True)
            if thing.get("__name__") == "threading":  # Each fork gets new locks there.
                return [v for name, v in pairs if name not in _RENEWED]
            return [v for name, v in pairs if type(v) is not ModuleType and name != "_"]
        return found

    def _is_boundary(self, thing: Any) -> bool:
        """Whether this belongs to a library or to pytest, rather than to the project."""
        kind = type(thing)
        if issubclass(kind, ModuleType):
            return not self._is_own(thing)
        if issubclass(kind, type):
            home = type.__getattribute__(thing, "__dict__").get("__module__")
            return type(home) is not str or home not in self._modules
        home = getattr(kind, "__module__", "")
        if type(home) is str and home.startswith(_MACHINERY):
            return not home.startswith("_pytest.mark")  # Parameters may be shared by tests.
        return kind is FrameType or id(thing) in self._namespaces or id(thing) in self._streams

    def _is_own(self, module: object) -> bool:
        if not issubclass(type(module), ModuleType):
            return False
        path = object.__getattribute__(module, "__dict__").get("__file__")
        if type(path) is not str:
            return False
        if path not in self._ownership:
            self._ownership[path] = self._owns(path) or not path.startswith(os.sep)
        return self._ownership[path]

    def _own_modules(self) -> dict[str, ModuleType]:
        current = all(sys.modules.get(name) is module for name, module in self._modules.items())
        if len(sys.modules) != self._module_count or not current:
            self._module_count = len(sys.modules)
            self._modules = {n: m for n, m in sorted(sys.modules.items()) if self._is_own(m)}
        return self._modules

    def _surroundings(self) -> dict[str, object]:
        return {
            "environment": dict(getattr(os.environ, "_data", os.environ)),
            "folder": objects.read(lambda _: os.getcwd(), None),  # noqa: PTH109
            "path": list(sys.path),
            "modules": [*self._own_modules()],
            "random": self._reseeded or random.getstate(),
            "recursion": sys.getrecursionlimit(),
            "threads": len(sys._current_frames()),
            **process.settings(),
        }

    def _describe(self, changed: Iterable[Any]) -> Iterator[str]:
        """The changed objects by value, down to those that are as they were."""
        numbers: dict[int, int] = {}
        alive = []
        for root in changed:
            yield f"at {self._places.get(id(root))}"
            pending = list(self._view(root))
            while pending:
                thing = pending.pop()
                kind = type(thing)
                if kind in ATOMS:
                    yield _atom(thing)
                elif id(thing) in self._places:
                    yield f"old {self._places[id(thing)]}"
                elif id(thing) in numbers:
                    yield f"new {numbers[id(thing)]}"
                elif len(numbers) > MAX_OBJECTS:
                    yield _unique()
                    return
                else:
                    numbers[id(thing)] = len(numbers)
                    alive.append(thing)  # Or its id could come round again.
                    inner = [] if self._is_boundary(thing) else objects.parts(thing)
                    yield f"{kind.__qualname__} {len(inner)} {_label(thing)}"
                    pending += inner


def _alike(thing: object, was: list[object], now: list[object]) -> bool:
    if len(was) != len(now):
        return False
    if objects.identical(was, now):
        return True
    if issubclass(type(thing), objects.UNORDERED):
        return sorted(map(id, was)) == sorted(map(id, now))
    return all(
        a is b or (type(a) is type(b) and type(a) in ATOMS and _atom(a) == _atom(b))
        for a, b in zip(was, now, strict=True)
    )


def _atom(value: Any) -> str:
    if type(value) is CodeType:
        return "code"
    return hex(value) if type(value) is int else repr(value)


def _label(thing: Any) -> str:
    """What tells a new object from others of its type, apart from what it refers to."""
    kind = type(thing)
    if kind is FunctionType:
        return f"{thing.__qualname__} {thing.__code__.co_firstlineno}"
    if issubclass(kind, (type, ModuleType)):
        return str(objects.read(operator.attrgetter("__name__"), thing))
    if how := objects.reader(thing):
        if objects.is_partial(how):
            return _unique()
        return ascii((objects.read(how, thing), getattr(kind, "shape", None) and thing.shape))
    for base in (int, float, complex, str, bytes):
        if issubclass(kind, base):
            return ascii(objects.read(base.__repr__, thing))
    if not objects.is_native(kind) or kind.__module__ in _TRANSPARENT:
        return thing.__name__ if kind is BuiltinFunctionType else ""
    try:
        return pickle.dumps(thing).hex()
    except Exception:
        return "" if kind.__module__ == "_thread" else _unique()


def _unique() -> str:
    return os.urandom(16).hex()

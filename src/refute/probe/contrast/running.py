"""Running a script, and putting what each step gives into words that two processes can compare."""

from __future__ import annotations

import contextlib
import functools
import gc
import io
import opcode
import os
import random
import re
import signal
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

MAX_TEXT = 2000
MAX_OBJECTS = 200
PROCESSOR_SECONDS, WAITING_SECONDS = 0.5, 2.0
ENDLESS = "does not end"
CLOCK = (
    "import time",
    "clock = [1_700_000_000.0]",
    "time.time = time.monotonic = lambda *_: clock[0]",
    "time.sleep = lambda seconds: clock.append(clock.pop() + seconds)",
)
"""With these lines first, a script does the same for a user as it does here."""
EVENT_LOOP = ("import asyncio", "asyncio.BaseEventLoop.time = lambda _: time.perf_counter()")
"""It would wait for ever on a clock that stands still."""
DICE = ("import random", "random.seed(0)")

_ADDRESS = re.compile(r" (?:at|@) 0x[0-9a-f]+| id='\d+'")
_MISUSE = (
    *(TypeError, AttributeError, NameError, ImportError),
    *(RecursionError, MemoryError, SyntaxError),
)
_NOISE = frozenset({"ResourceWarning", "SyntaxWarning"})
_BUILTIN = (list, dict, set, bytearray)
_PLAIN = frozenset({type(None), bool, int, float, str, bytes})
_SHARED = (type, ModuleType, FunctionType)
_SHORTEST_ADDRESS = len(" @ 0x0")
_Line = tuple[str, str]


class Outcome(NamedTuple):
    code: str
    text: str
    is_misuse: bool = False
    """The input was not of a kind that the code is meant for, or the result says nothing."""


# These two go between processes by the thousand, so they are plain tuples.
Lines = tuple[tuple[str, ...], tuple[tuple[str, str], ...]]
"""A script: the modules to import, then each step's code and the variable for its result."""
Seen = tuple[list[tuple[str, str, bool]], tuple[str, ...], int]
"""An `Outcome` for each step and then for each look at what the script made; the preamble; and a
digest of what those things hold, in private too."""


class _Overdue(BaseException):
    code = ""


class Stage:
    """Takes over the clock of its process, so it must be made before the project is imported."""

    def __init__(self) -> None:
        self._now, self._is_read = 0.0, False
        self._rewind()
        self._first_draw = random.random()
        self._rewind()
        vars(time).update(time=self._read, monotonic=self._read, sleep=self._sleep)
        for number in (signal.SIGVTALRM, signal.SIGALRM):
            signal.signal(number, _interrupt)

    def run(self, script: Lines, seconds: float) -> Seen:
        self._rewind()
        modules, steps = script
        outcomes: list[tuple[str, str, bool]] = []
        names: dict[str, Any] = {}
        for module in modules:
            with contextlib.suppress(Exception):
                exec(_compile(f"import {module}"), names)
        loop = EVENT_LOOP * ("asyncio" in sys.modules)
        if loop:
            sys.modules["asyncio"].BaseEventLoop.time = lambda _: time.perf_counter()
        printed = io.StringIO()
        with warnings.catch_warnings(record=True) as drawn, contextlib.redirect_stdout(printed):
            warnings.simplefilter("always")
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
            signal.setitimer(signal.ITIMER_REAL, WAITING_SECONDS)
            try:
                _evaluate(steps, names, outcomes, drawn, printed)
                _evaluate(_looks(steps, names), names, outcomes, drawn, printed)
            except _Overdue as overdue:
                outcomes.append((overdue.code, ENDLESS, overdue.args[0] == signal.SIGALRM))
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                signal.setitimer(signal.ITIMER_REAL, 0)
        preamble = (CLOCK + loop * ("asyncio" in names)) * self._is_read
        preamble += DICE * (random.random() != self._first_draw)
        made = [names.get(name) for _, name in steps if name]
        return outcomes, preamble, _insides(made)

    def _rewind(self) -> None:
        self._now, self._is_read = 1_700_000_000.0, False
        random.seed(0)

    def _read(self, *ignored: object) -> float:
        self._is_read = True
        return self._now

    def _sleep(self, seconds: float) -> None:
        self._now = self._read() + seconds


def _interrupt(number: int, frame: object) -> None:
    raise _Overdue(number)


def _insides(things: list[Any]) -> int:
    seen: dict[int, int] = {}
    found: list[object] = []
    while things and len(seen) < MAX_OBJECTS:
        thing = things.pop()
        if (kind := type(thing)) in _PLAIN:
            found.append(thing)
        elif (address := id(thing)) in seen:
            found.append(seen[address])
        elif issubclass(kind, _SHARED):
            found.append(kind.__name__)
        else:
            found.append(seen.setdefault(address, len(seen)))
            things += gc.get_referents(thing)
    return hash(tuple(found))


def _looks(steps: Sequence[_Line], names: Mapping[str, Any]) -> Iterator[_Line]:
    """At all that is public of each thing that the steps made."""
    for name in [name for _, name in steps if name in names]:
        thing = names[name]
        yield from _looks_at(name, type(thing), tuple(getattr(thing, "__dict__", ())))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=4096)
def _looks_at(name: str, kind: Any, attributes: tuple[str, ...]) -> list[_Line]:
    if kind in (str, bytes):
        return []
    if kind in (io.BytesIO, io.StringIO):
        return [(f"{name}.getvalue()", "")]
    codes = [name] * (kind in _BUILTIN or kind.__repr__ is not object.__repr__)
    if kind not in _BUILTIN:
        codes += [f"{name}.{f}" for f in (*_properties(kind), *attributes) if f[:1] != "_"]
        if hasattr(kind, "__iter__") and hasattr(kind, "__len__"):
            codes += [f"list({name})", f"len({name})"]
    return [(code, "") for code in codes]


@functools.cache
def _properties(kind: type) -> list[str]:
    public = [name for name in dir(kind) if not name.startswith("_")]
    return [name for name in public if not callable(getattr(kind, name, None))]


@functools.cache
def _compile(code: str) -> CodeType:
    try:
        return compile(code, "<input>", "eval")
    except SyntaxError:
        return compile(code, "<input>", "exec")


def _evaluate(
    lines: Iterable[_Line],
    names: dict[str, Any],
    outcomes: list[tuple[str, str, bool]],
    drawn: list[Any],
    printed: io.StringIO,
) -> None:
    """A search spends most of its time in this loop, so the usual step calls nothing more."""
    code, process, before = "", str(os.getpid()), printed.tell()
    try:
        for code, name in lines:
            try:
                value = eval(_compile(code), names)
                text = repr(value) if type(value) in _PLAIN else _describe(value)
            except (Exception, SystemExit) as error:
                outcomes.append((code, f"raises {_describe_error(error)}", _is_misuse(error)))
                drawn.clear()
                before = printed.tell()
                continue
            if name:
                names[name] = value
            if drawn or printed.tell() > before:
                text += _side_effects(drawn, printed.getvalue()[before:])
                before = printed.tell()
            is_short = len(text) < _SHORTEST_ADDRESS
            outcomes.append((code, text if is_short else _without_addresses(text), process in text))
    except _Overdue as overdue:
        overdue.code = code
        raise


def _side_effects(drawn: list[Any], printed: str) -> str:
    kinds = {warning.category.__name__ for warning in drawn} - _NOISE
    drawn.clear()
    warns = f", and warns with {', '.join(sorted(kinds))}" if kinds else ""
    return warns + (f", and prints {printed!r}" if printed else "")


def _without_addresses(text: str) -> str:
    return (_ADDRESS.sub("", text) if " 0x" in text or " id=" in text else text)[:MAX_TEXT]


def _describe(value: object) -> str:
    if type(value) is FunctionType:
        return "a function"
    if type(value).__repr__ is object.__repr__:
        return f"a {type(value).__name__}"
    return f"{value!r} "[:-1]  # `repr` may give a subclass of str, which cannot be sent.


def _describe_error(error: BaseException) -> str:
    given = list(map(_describe, error.args))
    if vars(error):
        fields = {name: _describe(value) for name, value in vars(error).items() if name[:1] != "_"}
        # A field that repeats an argument is only named.
        given += [f"{n}={'...' if t in given else t}" for n, t in fields.items() if t != "None"]
    text = f"{type(error).__name__}({', '.join(given)})"
    return _without_addresses(text)


def _is_misuse(error: BaseException) -> bool:
    """Such an error counts only if the code raised it on purpose."""
    trace = error.__traceback__
    if trace is None or not isinstance(error, _MISUSE):
        return False
    while trace.tb_next:
        trace = trace.tb_next
    return trace.tb_frame.f_code.co_code[trace.tb_lasti] != opcode.opmap["RAISE_VARARGS"]

"""Writing down the calls that tests make into the project."""

from __future__ import annotations

import contextlib
import functools
import inspect
import io
import json
import os
import re
import sys
import unittest
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from ..orders import Marks, Setting
from .callees import OPERATORS, first_argument, members, methods_of, passed_on, runs_in, samples_for
from .spelling import Speller, Unspellable
from .steps import CALL, OBSERVATION, VALUE, Argument, Step, with_needs

MAX_STEPS = 60
"""For one test."""
MAX_OVERHEARD = 6
"""Calls of one public function by the project itself."""
MAX_CALLS = 30_000
MAX_KEPT = 50_000

_CONTAINERS = (list, dict, set, bytearray, io.BytesIO, io.StringIO)
_WORDS: dict[type, str] = {list: "items", dict: "table", set: "members", str: "text", bytes: "data"}
_WORDS |= dict.fromkeys((io.BytesIO, io.StringIO), "stream")
_TOKEN_LENGTH = 12
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

Spare = tuple[str, tuple[str, ...]]


class _Callee(NamedTuple):
    form: str
    head: str
    function: FunctionType | None
    is_bound: bool
    inherited: tuple[Spare, ...] = ()
    """The optional parameters of the method that it overrides."""


class Recorder:
    def __init__(self, record: Marks, setting: Setting) -> None:
        """Each test's script goes to the file `record.path`, as a line of JSON."""
        self._path = Path(record.path)
        self._owns = functools.cache(setting.owns)
        self._sources = {setting.project + os.sep + path: path for path in record.sources}
        self._known: dict[int, str] = {}
        self._held: list[Any] = []  # Or their ids could come round again.
        self._speller = Speller(self._known, self._is_own)
        self._makers: list[Step] = []
        self._steps: list[Step] = []
        self._asides: list[list[Step]] = []
        self._overheard: Counter[CodeType] = Counter()
        self._seen: set[FrameType] = set()
        self._frame: FrameType | None = None
        self._step: Step | None = None
        self._made: object = None
        self._entered: set[CodeType] = set()
        self._calls = self._first_held = 0

    def start(self) -> None:
        self._steps, self._seen, self._frame, self._calls = [], set(), None, 0
        self._first_held = len(self._held)
        if len(self._makers) < MAX_KEPT:
            sys.settrace(self._listen)

    def stop(self, test: int) -> None:
        sys.settrace(None)
        made = {step.name for step in self._steps}
        borrows = any(name not in made for step in self._steps for name in step.uses)
        script = [*(self._makers if borrows else ()), *self._steps]
        script = with_needs(script, range(len(script) - len(self._steps), len(script)))
        self._makers += (step for step in self._steps if step.name)
        with self._path.open("a") as file:
            scripts = [list(map(Step.to_json, steps)) for steps in (script, *self._asides)]
            self._asides = []
            line = {"test": test, "path": sys.path, "scripts": scripts}
            file.write(json.dumps(line) + "\n")

    def _listen(self, frame: FrameType, event: str, result: object) -> Any:
        """Hears of every call, and of the return from one that is a step."""
        self._calls += 1
        try:
            if event == "call" and self._frame is None:
                self._begin(frame)
            elif event == "call" and (code := frame.f_code).co_filename in self._sources:
                self._entered.add(code)
                if self._overheard[code] < MAX_OVERHEARD:
                    with contextlib.suppress(Exception):
                        self._overhear(frame)
            elif event == "return" and frame is self._frame:
                self._frame = None
                self._end(frame, result)
        except Exception:  # Any object can refuse to be looked at. That call is left out.
            self._step = None
        if self._calls > MAX_CALLS or len(self._steps) >= MAX_STEPS:
            sys.settrace(None)
        if frame is not self._frame:
            return None
        frame.f_trace_lines = False
        return self._listen

    def _begin(self, frame: FrameType) -> None:
        code = frame.f_code
        is_source = code.co_filename in self._sources
        if not (is_source or code.co_argcount):
            return
        first = first_argument(frame)
        is_new = code.co_name == "__init__" and id(first) not in self._known
        if not is_source:
            is_subject = (is_new or id(first) in self._known) and self._is_own_object(first)
            if not (is_subject and code.co_varnames[0] == "self"):
                return
        self._frame, self._step, self._entered = frame, None, {code}
        if frame in self._seen:
            return
        if code.co_flags & _SUSPENDS:
            self._seen.add(frame)
        self._speller.imports.clear()
        self._made = first if is_new else None
        callee = self._constructor(frame, first) if is_new else self._callee(frame, first)
        if callee is not None:
            self._step = self._write(frame, callee)

    def _overhear(self, frame: FrameType) -> None:
        """A user could call a public function just as the project does, so that is a script too."""
        code = frame.f_code
        if code.co_flags & _SUSPENDS:
            return
        self._overheard[code] += 1
        named = frame.f_globals.get(code.co_name)
        if code.co_name.startswith("_") or not (function := runs_in(named, frame)):
            return
        steps, self._steps = self._steps, []
        try:
            self._speller.imports.clear()
            step = self._write(frame, _Callee(CALL, self._speller.spell(named), function, False))
            entered = ((self._sources[code.co_filename], code.co_firstlineno),)
            script = [*steps, *self._steps, replace(step, entered=entered)]
            self._asides.append(with_needs(script, [len(script) - 1]))
        finally:
            self._steps = steps

    def _end(self, frame: FrameType, result: object) -> None:
        step, flags = self._step, frame.f_code.co_flags
        if step is None or flags & inspect.CO_ASYNC_GENERATOR:
            return
        result = result if self._made is None else self._made
        if flags & inspect.CO_COROUTINE:
            step = replace(
                step, form=f"asyncio.run({step.form})", imports=(*step.imports, "asyncio")
            )
        elif flags & inspect.CO_GENERATOR or _is_plain_iterator(result):
            step = replace(
                step, form=step.form if step.form[:5] == "list(" else f"list({step.form})"
            )
        elif not step.is_statement and id(result) not in self._known and self._is_kept(result):
            methods = () if type(result) in _CONTAINERS else tuple(methods_of(result))
            step = replace(step, name=self._name(result), methods=methods)
        elif _is_token(result) and id(result) not in self._known and repr(result) not in step.text:
            step = replace(step, name=self._name(result))
        codes = (code for code in self._entered if code.co_filename in self._sources)
        entered = sorted((self._sources[c.co_filename], c.co_firstlineno) for c in codes)
        self._steps.append(replace(step, entered=tuple(entered)))

    def _constructor(self, frame: FrameType, made: object) -> _Callee:
        function = runs_in(inspect.getattr_static(type(made), "__init__"), frame)
        return _Callee(CALL, self._speller.spell(type(made)), function, True)

    def _callee(self, frame: FrameType, first: Any) -> _Callee | None:
        spell = self._speller.spell
        if frame.f_code.co_name == "__get__":
            owner = frame.f_locals[frame.f_code.co_varnames[1]]
            name = next(name for name, member in members(type(owner)) if member is first)
            return _Callee(OBSERVATION, f"{spell(owner)}.{name}", None, True)
        for name, member in members(first if isinstance(first, type) else type(first)):
            if not isinstance(member, staticmethod) and (function := runs_in(member, frame)):
                if name in OPERATORS:
                    return _Callee(OPERATORS[name], spell(first), function, True)
                form = CALL if callable(member) or isinstance(member, classmethod) else OBSERVATION
                form = "{0} = {1}" if getattr(member, "fset", None) is function else form
                head = f"{spell(first)}.{name}"
                return (
                    None
                    if name.startswith("__")
                    else _Callee(form, head, function, True, tuple(passed_on(type(first), name)))
                )
        for owner, suffix, candidate in self._functions():
            if function := runs_in(candidate, frame):
                return _Callee(CALL, spell(owner) + suffix, function, False)
        return None

    def _functions(self) -> Iterator[tuple[object, str, object]]:
        """All that a test could have called by name, the likeliest first."""
        for thing in reversed(self._held[self._first_held :]):
            yield thing, "", thing
            for name, member in list(getattr(thing, "__dict__", {}).items()):
                yield thing, f".{name}", member
        for _, _, thing in self._speller.own_globals():
            yield thing, "", thing
            if isinstance(thing, type):
                yield from ((thing, f".{name}", member) for name, member in members(thing))

    def _write(self, frame: FrameType, callee: _Callee) -> Step:
        arguments: list[Argument] = []
        spare: list[Spare] = []
        if callee.form == CALL or "{1}" in callee.form:
            arguments, spare = self._arguments(frame, callee)
        imports = {*self._speller.imports, *re.findall(r"^(copy|pickle)\.", callee.form)}
        step = Step(callee.form, callee.head, tuple(arguments), "", tuple(imports), tuple(spare))
        if not step.text:  # Raises, as it should, if the form wants more arguments than there are.
            raise Unspellable
        return step

    def _arguments(self, frame: FrameType, callee: _Callee) -> tuple[list[Argument], list[Spare]]:
        if callee.function is None:
            raise Unspellable
        parameters = inspect.signature(callee.function, follow_wrapped=False).parameters.values()
        values = frame.f_locals
        has_more = any(p.kind is p.VAR_POSITIONAL and values[p.name] for p in parameters)
        arguments: list[Argument] = []
        spare: list[Spare] = []
        skipped = int(callee.is_bound)
        for parameter in parameters:
            name, value = parameter.name, values[parameter.name]
            optional = parameter.default is not parameter.empty and callee.form == CALL
            in_place = parameter.kind is not parameter.KEYWORD_ONLY and (
                has_more or not optional or parameter.kind is parameter.POSITIONAL_ONLY
            )
            if parameter.kind is parameter.VAR_POSITIONAL:
                arguments += (Argument(name, self._given(v), False, True) for v in value[skipped:])
            elif parameter.kind is parameter.VAR_KEYWORD:
                arguments += (Argument(k, self._given(v), True, True) for k, v in value.items())
                spare += [pair for pair in callee.inherited if pair[0] not in value] or [("**", ())]
            elif skipped:
                pass
            elif optional and not in_place and value is parameter.default:
                spare.append((name, samples_for(parameter)))
            else:
                arguments.append(Argument(name, self._given(value), not in_place, optional))
            skipped = 0
        return arguments, spare

    def _given(self, value: object) -> str:
        """A container gets a variable, so that a change to it can be seen."""
        if type(value) not in _CONTAINERS or id(value) in self._known:
            return self._speller.spell(value)
        argument = Argument("", self._speller.spell(value))
        name = self._name(value)
        del self._known[id(value)]  # The test may change it unseen before it is passed again.
        self._steps.append(Step(VALUE, "", (argument,), name, tuple(self._speller.imports)))
        return name

    def _name(self, thing: object) -> str:
        kind = _WORDS.get(type(thing), type(thing).__name__)
        word = re.findall(r"[A-Z]?[a-z]+|$", kind)[-2:][0].lower()
        self._known[id(thing)] = f"_v{len(self._held)}_{word or 'value'}"
        self._held.append(thing)
        return self._known[id(thing)]

    def _is_kept(self, result: object) -> bool:
        is_local = (
            type(result) is FunctionType and "<" in result.__code__.co_name + result.__qualname__
        )
        is_wrapper = callable(result) and hasattr(result, "__wrapped__")
        return type(result) in _CONTAINERS or is_local or is_wrapper or self._is_own_object(result)

    def _is_own_object(self, thing: object) -> bool:
        if isinstance(thing, (unittest.TestCase, type)):
            return False
        return self._is_own(sys.modules.get(type(thing).__module__))

    def _is_own(self, module: object) -> bool:
        path = vars(module).get("__file__") if inspect.ismodule(module) else None
        return isinstance(path, str) and self._owns(path)


def _is_token(result: object) -> bool:
    """Text that is too long to be shared by chance: if it is passed on, it came from here."""
    return isinstance(result, (str, bytes)) and len(result) >= _TOKEN_LENGTH


def _is_plain_iterator(thing: object) -> bool:
    return type(thing).__module__ in ("builtins", "itertools") and hasattr(type(thing), "__next__")

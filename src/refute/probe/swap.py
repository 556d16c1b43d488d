"""Putting edited code into functions that already exist."""

from __future__ import annotations

import ast
import functools
import gc
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

from .orders import Swap

_SUSPENDED = {GeneratorType: "gi", CoroutineType: "cr", AsyncGeneratorType: "ag"}


def check(old: str, new: str) -> dict[str, Any]:
    """Whether `new` compiles, and whether it draws a warning that `old` does not."""
    counts = []
    for text in (old, new):
        with warnings.catch_warnings(record=True) as drawn:
            warnings.simplefilter("always")
            try:
                compile(text, "<planted>", "exec", dont_inherit=True)
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                if text is new:
                    return {"ending": "failed", "message": str(getattr(error, "msg", error))}
        counts.append(len(drawn))
    return {"ending": "warned" if counts[1] > counts[0] else "passed"}


class LiveCode:
    """Every function of the project that exists now, and every generator that is under way."""

    def __init__(self, project: str) -> None:
        self._functions: dict[tuple[str, int], list[FunctionType]] = defaultdict(list)
        self._suspended: set[tuple[str, int]] = set()
        self._spellings: dict[str, str] = {}
        self._others: list[tuple[FunctionType, CodeType]] = []
        paths: dict[str, str] = {}
        for thing in gc.get_objects():
            kind = type(thing)
            if kind is FunctionType:
                code = thing.__code__
            elif kind in _SUSPENDED and getattr(thing, f"{_SUSPENDED[kind]}_frame") is not None:
                code = getattr(thing, f"{_SUSPENDED[kind]}_code")
            else:
                continue
            name = code.co_filename
            if name not in paths:
                paths[name] = os.path.relpath(os.path.realpath(name), project)
                self._spellings[paths[name]] = name
            place = (paths[name], code.co_firstlineno)
            if kind is not FunctionType:
                self._suspended.add(place)
            elif not place[0].startswith(os.pardir + os.sep):
                self._functions[place].append(thing)

    def apply(self, swap: Swap) -> bool:
        """Make every function as the edit on disk would have. False if that cannot be promised.

        The code around the edit is replaced at each level: in the closures that were made
        already, and in the functions that will make more.
        """
        name = self._spellings.get(swap.path, swap.path)
        try:
            old = _compile_original(swap.old, name)
            pairs = list(_pairs(old, _compile(swap.new, name), swap.line))
        except SyntaxError:
            return False
        originals = list(_within(old))
        changes = []
        for before, after in pairs:
            place = (swap.path, before.co_firstlineno)
            if place in self._suspended:
                return False
            for function in self._functions.get(place, ()):
                if function.__code__ == before:
                    if after is not None and after.co_freevars != before.co_freevars:
                        after = _with_closure_of(before, swap, name)
                    if after is None or originals.count(before) > 1:
                        return False
                    changes.append((function, after))
                elif function.__code__ not in originals:
                    return False  # Rewritten by a decorator or an import hook.
        self._others = changes
        self.toggle()
        return True

    def toggle(self) -> None:
        """Take the latest edit out, or put it in again."""
        now = [(function, function.__code__) for function, _ in self._others]
        for function, code in self._others:
            function.__code__ = code
        self._others = now


def _compile(source: str | ast.Module, name: str) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(source, name, "exec", dont_inherit=True)


_compile_original = functools.lru_cache(maxsize=4)(_compile)
"""Bugs that follow each other in a fork are mostly in one function."""


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _within(code: CodeType) -> Iterator[CodeType]:
    for inner in _inner(code):
        yield inner
        yield from _within(inner)


def _pairs(old: CodeType, new: CodeType, line: int) -> Iterator[tuple[CodeType, CodeType | None]]:
    """Each changed piece of code that begins by `line`, with its successor if that is certain."""
    groups: dict[tuple[str, int], tuple[list[CodeType], list[CodeType]]] = {}
    for side, code in enumerate((old, new)):
        for inner in _inner(code):
            if inner.co_firstlineno <= line:
                groups.setdefault((inner.co_name, inner.co_firstlineno), ([], []))[side].append(
                    inner
                )
    for befores, afters in groups.values():
        if len(befores) != len(afters):
            yield from ((code, None) for before in befores for code in (before, *_within(before)))
            continue
        for before, after in zip(befores, afters, strict=True):
            if before != after:
                yield before, after
                yield from _pairs(before, after, line)


def _with_closure_of(before: CodeType, swap: Swap, name: str) -> CodeType | None:
    """The edited function, made to keep a variable whose last use was dropped, like `super()`."""
    tree = ast.parse(swap.new)
    names, place = ", ".join(before.co_freevars), (before.co_name, before.co_firstlineno)
    for node in list(ast.walk(tree)):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            if (node.name, min(part.lineno for part in (node, *node.decorator_list))) == place:
                mention = ast.parse(f"if 0: [{names}]")
                node.body += ast.increment_lineno(mention, (node.end_lineno or 1) - 1).body
        elif isinstance(node, ast.Lambda) and ("<lambda>", node.lineno) == place:
            unused = ast.increment_lineno(ast.parse(f"[{names}]", mode="eval"), node.lineno - 1)
            node.body = ast.IfExp(ast.Constant(True), node.body, unused.body)
    code = _compile(ast.fix_missing_locations(tree), name)
    found = [inner for inner in _within(code) if (inner.co_name, inner.co_firstlineno) == place]
    return found[0] if len(found) == 1 and found[0].co_freevars == before.co_freevars else None

"""Work that a trial can do without: it only serves a reader, or can be done once for all."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import marshal
import os
import re
import sys
import types
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest

from .orders import Setting

MAX_MESSAGE = 300
_MAX_EXPRESSION = 2000
_ITEMS = re.compile(r"\b(session|node)\.items\b(?!\()")
_MODULES = re.compile(r"\bsys\.modules\b(?!\[__name__\])|\bimport .*\bmodules\b")
_IMPORT = re.compile(r"^([ \t]*)import +([\w.]+)", re.MULTILINE)
_FROM = re.compile(r"\bfrom +[\w.]+ +import\b")
_DOTTED = re.compile(r"(?<![\w.])\w+(?:\.\w+)+")
# As they load, these act, or read an environment that a conftest.py may be about to set.
_RESTLESS = frozenset({"antigravity", "ssl", "this", "tkinter", "turtle", "webbrowser", "zoneinfo"})


def render_no_tracebacks() -> None:
    """Rendering one traceback costs more than running dozens of tests."""

    def one_line(node: object, excinfo: Any, style: object = None) -> str:
        try:
            return f"{excinfo.typename}: {excinfo.value}"[:MAX_MESSAGE]
        except Exception:
            return str(excinfo.typename)

    pytest.Item._repr_failure_py = one_line  # type: ignore[assignment, method-assign]


def print_no_progress(config: pytest.Config) -> None:
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    for event in ("logstart", "logreport", "logfinish"):
        with contextlib.suppress(AttributeError, ValueError):
            getattr(config.hook, f"pytest_runtest_{event}")._remove_plugin(reporter)


def remember_nothing(config: pytest.Config) -> None:
    """These write `.pytest_cache` for a next run, which never comes."""
    for name in ("lfplugin", "nfplugin"):
        if config.pluginmanager.has_plugin(name):
            config.pluginmanager.unregister(name=name)


def read_bytecode_whole() -> None:
    """pytest gives `marshal` a file, which it then asks for a few bytes at a time."""
    rewrite: Any = sys.modules.get("_pytest.assertion.rewrite")
    if getattr(rewrite, "marshal", None) is marshal:
        whole = {"load": lambda file: marshal.loads(file.read())}
        rewrite.marshal = types.SimpleNamespace(**vars(marshal) | whole)


def warm_up(libraries: Iterable[str], expressions: Iterable[tuple[str, int]]) -> None:
    """Do once what each fork would. What warns does so only once, so that is left to them."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for name in libraries:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
        for text, flags in expressions:
            with contextlib.suppress(Exception):
                re.compile(text, flags)


def _compiled_expressions() -> list[tuple[str, int]]:
    keys = [key for key in list(getattr(re, "_cache", ())) if len(key) == 3 and key[0] is str]
    return [(text, int(flags)) for _, text, flags in keys if len(text) <= _MAX_EXPRESSION]


def loaded_libraries() -> list[str]:
    """A module of the project can have the name of one of the standard library's."""
    home = os.path.dirname(os.__file__) + os.sep  # noqa: PTH120
    return [
        name
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in sys.stdlib_module_names
        and name.partition(".")[0] not in _RESTLESS
        and type(module) is type(sys)
        and str(vars(module).get("__file__")).startswith(home)
        and "-packages" not in module.__file__  # type: ignore[operator]
    ]


def loaded(setting: Setting, sources: Iterable[str]) -> dict[str, object]:
    """What a run has loaded by its end, and how the project could tell if that were earlier."""
    modules = [(name, m) for name, m in list(sys.modules.items()) if type(m) is type(sys)]
    files = {name: path for name, m in modules if isinstance(path := vars(m).get("__file__"), str)}
    texts, libraries = {}, loaded_libraries()
    for file in filter(setting.owns, files.values()):
        with contextlib.suppress(OSError):
            texts[file] = Path(file).read_bytes().decode("latin-1")
    planted = {f"{setting.project}{os.sep}{path}" for path in sources}
    told = (_taken_on_trust(text, is_planted=file in planted) for file, text in texts.items())
    return {
        "files": files,
        "expressions": _compiled_expressions(),
        "libraries": libraries,
        "telltales": sorted(set(libraries).intersection(itertools.chain.from_iterable(told))),
        "lists_modules": any(map(_MODULES.search, texts.values())),
        "lists_tests": any(map(_ITEMS.search, texts.values())),
    }


def _taken_on_trust(text: str, *, is_planted: bool) -> set[str]:
    """Names like `a.b` that work only once `b` is imported, which a bug could prevent."""
    imports = (match for match in _IMPORT.finditer(text) if not (is_planted and match[1]))
    sure = {part for match in imports for part in _prefixes(match[2])}
    return {
        part for name in _DOTTED.findall(_FROM.sub("", text)) for part in _prefixes(name)
    } - sure


def _prefixes(name: str) -> list[str]:
    return list(itertools.accumulate(name.split("."), "{}.{}".format))[1:]


def capture_files(config: pytest.Config) -> Iterator[Any]:
    """The files in which pytest gathers what tests print. Forks share them, one after another."""
    manager = config.pluginmanager.get_plugin("capturemanager")
    for stream in ("out", "err"):
        capture = getattr(getattr(manager, "_global_capturing", None), stream, None)
        if hasattr(capture, "targetfd"):
            yield getattr(capture, "tmpfile")  # noqa: B009

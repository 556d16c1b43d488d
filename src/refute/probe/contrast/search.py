"""Trying scripts on the original code and on a bug, until one tells them apart."""

from __future__ import annotations

import builtins
import gc
import itertools
import keyword
import os
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..orders import Quest, Setting, Swap
from ..swap import LiveCode
from .running import ENDLESS, PROCESSOR_SECONDS, Lines, Outcome, Seen, Stage
from .sides import MAX_OVERDUE, Lost, Side, is_cut, load
from .steps import OBSERVATION, VARIABLE, Step, with_needs
from .variations import Variations, with_fewer_arguments, with_simpler_values

MAX_SHRINKS = 12
PERSISTENCE = 3
"""Multiplies the number of inputs, once there is a lead."""
_BATCHES = (16, 48, 96)
_YOUNG_OBJECTS = 50_000
"""Scripts and results pile up, and the collector would go over them again and again."""
SLACK, LEAST_SECONDS = 5, 0.03
"""A made-up script gets this many times what the tests' own take. Confirming gets the full time."""


class _Split(NamedTuple):
    """A script whose last step, and no earlier one, differs."""

    script: list[Step]
    original: Outcome
    bug: Outcome
    preamble: tuple[str, ...]


def search(quest: Quest, setting: Setting) -> Iterator[dict[str, Any]]:
    """What was found for each target, in order."""
    sys.path[:] = quest.import_path
    starts = [[[*map(Step.from_json, script)] for script in some] for some in quest.starts]
    modules = sorted({m for some in starts for s in some for step in s for m in step.imports})
    stage, live = Stage(), None
    if all(target["swap"] for target in quest.targets):
        load(modules)
        live = LiveCode(setting.project)
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)

    def side(target: dict[str, Any] | None) -> Side:
        def prepare() -> None:
            if target and live and not live.apply(Swap(**target["swap"])):
                os._exit(0)
            edit = (setting.project + os.sep + target["path"], target["text"]) if target else None
            load(modules, edit)

        return Side(stage, prepare, is_walled=setting.confine_to is None)

    original = _Original(lambda: side(None))
    for target in quest.targets:
        chance = random.Random(setting.seed)
        variations = Variations(starts[target["starts"]], target["hints"], quest.pools, chance)
        duel, split = _Duel(original, side(target)), None
        try:
            split = duel.find(variations, quest)
        except Lost:
            original.close()
        duel.close()
        yield {"tried": duel.tried, "difference": split and _told(split)}
    original.close()


class _Original:
    """Bugs in one function are tried on much the same scripts, so its results are kept."""

    def __init__(self, start: Callable[[], Side]) -> None:
        self._start = start
        self._side: Side | None = None
        self._seen: dict[Lines, Seen] = {}
        self._endless: Counter[str] = Counter()
        self.seconds = LEAST_SECONDS

    @property
    def side(self) -> Side:
        self._side = self._side or self._start()
        return self._side

    def run(self, scripts: Sequence[Lines], *, are_usual: bool) -> list[Seen]:
        if new := [script for script in scripts if script not in self._seen]:
            results = self.side.run(new, PROCESSOR_SECONDS if are_usual else self.seconds)
            self._seen.update(zip(new, results, strict=False))
            self._endless.update(seen[0][-1][0] for seen in results if is_cut(seen))
            if are_usual:
                self.seconds = min(max(self.seconds, SLACK * self.side.slowest), PROCESSOR_SECONDS)
        return [self._seen[s] for s in itertools.takewhile(self._seen.__contains__, scripts)]

    def trimmed(self, script: list[Step]) -> list[Step]:
        """Without the steps that have never ended before, such as listing an endless iterator."""
        if not self._endless:
            return script
        return [step for step in script if step.name or self._endless[step.text] < MAX_OVERDUE]

    def close(self) -> None:
        if self._side:
            self._side.close()
        self._side = None


class _Duel:
    def __init__(self, original: _Original, bug: Side) -> None:
        self.tried = 0
        self._original = original
        self._bug = bug
        self._deadline = 0.0
        self._is_wary = False

    def close(self) -> None:
        self._bug.close()

    def find(self, variations: Variations, quest: Quest) -> _Split | None:
        """Where the bug leaves other private state, a few more calls may bring that to light."""
        made = itertools.islice(variations, 2 * PERSISTENCE * quest.inputs)
        scripts = _distinct(filter(None, map(self._original.trimmed, made)))
        self._deadline = _now() + quest.seconds
        for size in itertools.chain(_BATCHES, itertools.repeat(_BATCHES[-1])):
            most = quest.inputs * (PERSISTENCE if variations.leads else 1)
            batch = list(itertools.islice(scripts, min(size, most - self.tried)))
            if not batch or _now() > self._deadline:
                break
            was_wary = self._is_wary
            found = self._try(batch, variations)
            if not found and self._is_wary and not was_wary:
                self.tried = max(self.tried - len(batch), 0)
                found = self._try(batch, variations)
            if found:
                return found
        return None

    def _try(self, batch: list[list[Step]], variations: Variations) -> _Split | None:
        before, after = self._run(batch)
        compared = list(map(_split, batch, before, after))
        self.tried += len(compared)
        runs = zip(batch, before, after, strict=False)
        variations.leads += (script for script, a, b in runs if a[2] != b[2] and not is_cut(a))
        splits = sorted(filter(None, compared), key=_plainness)
        for split in splits[:3]:
            if self._is_wary and not self._holds(split):
                continue
            least = self._shrink(split)
            if self._holds(least):
                return least
            if self._is_wary:
                return split
            self._is_wary = True  # Earlier scripts have left something behind.
            break
        return None

    def _compare(self, scripts: Sequence[list[Step]]) -> list[_Split | None]:
        return list(map(_split, scripts, *self._run(scripts)))

    def _run(self, scripts: Sequence[list[Step]]) -> tuple[list[Seen], list[Seen]]:
        """One after the other, so that they do not meet in a file."""
        lines = list(map(_lines, scripts))
        if self._is_wary:
            return self._original.side.run(lines, anew=True), self._bug.run(lines, anew=True)
        before = self._original.run(lines, are_usual=not self.tried)
        # Nothing is compared from the step on at which the original does not end.
        short = (
            (modules, steps[: len(seen[0]) - 1] if is_cut(seen) else steps)
            for (modules, steps), seen in zip(lines, before, strict=False)
        )
        return before, self._bug.run(list(short), self._original.seconds)

    def _holds(self, split: _Split) -> bool:
        """Alone in a new process, twice each, and in an order that no clock or file could fake."""
        original, bug, lines = self._original.side, self._bug, [_lines(split.script)]
        runs = [side.run(lines, anew=True) for side in (original, bug, bug, original)]
        again = (
            next(map(_split, [split.script], runs[a], runs[b]), None) for a, b in ((0, 1), (3, 2))
        )
        return all(other and other[:3] == split[:3] for other in again)

    def _shrink(self, split: _Split) -> _Split:
        for _ in range(MAX_SHRINKS if split.bug.text != ENDLESS else 2):
            if _now() > self._deadline:
                break
            smaller = filter(None, self._compare(list(_smaller(split.script))))
            best = min([split, *smaller], key=_plainness)
            if best is split:
                break
            split = best
        return split


def _now() -> float:
    return time.clock_gettime(time.CLOCK_MONOTONIC)  # The stage has stopped the usual clocks.


def _lines(script: list[Step]) -> Lines:
    modules = sorted({module for step in script for module in step.imports})
    return tuple(modules), tuple([(step.text, step.name) for step in script])


def _split(script: list[Step], original: Seen, bug: Seen) -> _Split | None:
    if original[0] == bug[0]:
        return None
    befores, afters = ([*map(Outcome._make, side[0])] for side in (original, bug))
    for place, (was, now) in enumerate(zip(befores, afters, strict=False)):
        if was.text == ENDLESS or was.code != now.code or (was.is_misuse and was.text != now.text):
            break
        if was.text == now.text:
            continue
        if now.is_misuse and not now.text.startswith("raises"):
            break
        last = script[place] if place < len(script) else Step(OBSERVATION, was.code)
        kept = [*script[:place], replace(last, name="")]
        # A reader runs the steps as they stand, so none before the last may raise.
        failed = [o.text.startswith("raises") for o in befores[: len(kept) - 1]]
        kept[:-1] = (_guarded(s) if fails else s for s, fails in zip(kept, failed, strict=False))
        return _Split(kept, was, now, max(original[1], bug[1], key=len))
    return None


def _guarded(step: Step) -> Step:
    form = f"with contextlib.suppress(Exception): {step.form}"
    return replace(step, form=form, name="", imports=(*step.imports, "contextlib"))


def _plainness(split: _Split) -> tuple[bool, bool, int, int]:
    """A wrong result says more than an error does, and a short script more than a long one."""
    is_murky = split.original.text.startswith("raises") and split.bug.text.startswith("raises")
    length = sum(len(step.text) for step in split.script)
    return split.bug.text == ENDLESS, is_murky, len(split.script), length


def _smaller(script: list[Step]) -> Iterator[list[Step]]:
    last = len(script) - 1
    yield with_needs(script, [last])
    for size in sorted({max(last // 2, 1), max(last // 4, 1), 1}, reverse=True):
        for start in range(0, last, size):
            yield with_needs(script, [*range(start), *range(min(start + size, last), last + 1)])
    for place, step in enumerate(script):
        for other in (*with_fewer_arguments(step), *with_simpler_values(step)):
            yield [*script[:place], other, *script[place + 1 :]]


def _distinct(scripts: Iterable[list[Step]]) -> Iterator[list[Step]]:
    seen = set()
    for script in scripts:
        if (texts := tuple([step.text for step in script])) not in seen:
            seen.add(texts)
            yield script


def _told(split: _Split) -> dict[str, Any]:
    lines: list[tuple[str, str]] = []
    uses = [name for step in split.script for name in step.uses]
    for step in split.script:
        text = step.text
        # What is made only to be used at once, and first, needs no name.
        while (
            lines
            and uses.count(name := lines[-1][0]) == 1
            and VARIABLE.findall(text)[-1:] == [name]
        ):
            if VARIABLE.findall(text)[:-1] and "(" in lines[-1][1]:
                break
            text = text.replace(name, lines.pop()[1])
        lines.append((step.name if step.name in uses else "", text))
    code = "\n".join(f"{name} = {text}" if name else text for name, text in lines)
    modules = {m for step in split.script for m in step.imports if f"{m}." in code or m in code}
    taken = {*re.findall(r"\w+", VARIABLE.sub("", code)), *keyword.kwlist, *dir(builtins), "clock"}
    for variable in dict.fromkeys(VARIABLE.findall(code)):
        word = variable.split("_", 2)[2]
        name = next(n for n in (word + str(k or "") for k in itertools.count()) if n not in taken)
        taken.add(name)
        code = re.sub(rf"\b{variable}\b", name, code)
    *setup, call = code.split("\n")
    preamble = dict.fromkeys([*split.preamble, *(f"import {module}" for module in sorted(modules))])
    return {
        "preamble": list(preamble),
        "setup": setup,
        "call": call,
        "original": split.original.text,
        "bug": split.bug.text,
    }

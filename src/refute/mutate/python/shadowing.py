"""Finding, in one more run of the suite, the bugs whose expressions never give another value.

Until it gives another value, a buggy program does just what the original does. So that run is a
run of each such bug too.
"""

import json
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from refute.mutate.mutant import Mutant
from refute.mutate.python import purity
from refute.mutate.python.controls import Controls
from refute.mutate.python.reach import Reach
from refute.probe import shadows
from refute.project.interpreter import PROBE
from refute.source.sites import binding, guard
from refute.suite.worker import Rewrite, Worker

DUE = 1.0
"""The run is made once bugs that it might spare have asked for this share of what it costs."""
_PAIRING_SECONDS, _COMPARING_SECONDS = 5e-4, 1e-5
_LEAST_COMPARISONS = 10_000
_PATIENCE = 3
_LOAD = "import pathlib; exec(pathlib.Path({!a}).read_bytes()); bind({!a})"


class Shadowing:
    """Shared by all workers. One makes the run, and the others do without it meanwhile."""

    def __init__(self, reach: Reach, controls: Controls) -> None:
        self._reach = reach
        self._controls = controls
        self._asked = 0.0
        bugs = sum(len(marking.plot.mutants) for marking in reach.markings.values())
        self._price = reach.total + bugs * _PAIRING_SECONDS
        self._once = threading.Lock()
        self._tried: set[Mutant] = set()
        self.idle: set[Mutant] = set()
        """The bugs that ran, and never gave another value."""

    def pass_over(self, mutant: Mutant) -> None:
        self._tried.add(mutant)

    def is_idle(self, worker: Worker, mutant: Mutant, seconds: float) -> bool:
        """`seconds` is what its tests would take otherwise."""
        if not self._once.locked() and self._pair(mutant):
            self._asked += seconds
            if self._asked > DUE * self._price and self._once.acquire(blocking=False):
                self.idle = set(self._run(worker))
        return mutant in self.idle

    def _pair(self, mutant: Mutant) -> purity.Pair | None:
        reach, marking = self._reach, self._reach.markings[mutant.path]
        if mutant.origin or not reach.is_plain_to_see(mutant):
            return None
        start, end, text = mutant.edit
        if mutant.file.text.count(b"\n", start, end) != text.count(b"\n"):
            return None  # A test could see the lines move.
        swap = marking.swap(mutant)
        return purity.pair(swap.old, swap.new)

    def _run(self, worker: Worker) -> Iterator[Mutant]:
        markings, folder = self._reach.markings, worker.scratch.root
        pairs = []
        for mutant in (mutant for marking in markings.values() for mutant in marking.plot.mutants):
            worker.check()
            if mutant not in self._tried and (pair := self._pair(mutant)):
                pairs.append((mutant, pair))
        edits = [(pair.source, pair.operands, pair.codec_words) for _, pair in pairs]
        allowed = max(int(self._price / _COMPARING_SECONDS), _LEAST_COMPARISONS)
        (folder / shadows.EDITS).write_text(json.dumps([allowed, edits]), encoding="ascii")
        (folder / shadows.MARKS).write_bytes(bytes(2 * len(pairs) + 1))
        guards = defaultdict(list)
        for number, (mutant, pair) in enumerate(pairs):
            call = f"__refute_shadow__({number}, {pair.names})"
            guards[mutant.path].append((pair.node, f"__refute_settled__({2 * number}) or {call}"))
        prelude = binding("__refute_shadow__", _LOAD.format(str(PROBE / "shadows.py"), str(folder)))
        files = [markings[path].file for path in guards]
        rewrites = [Rewrite(f.path, guard(f, guards[f.path], prelude), f.data) for f in files]
        if worker.run_fresh(
            replace(self._controls.order(None), patience=_PATIENCE), rewrites
        ).passed:
            marks = (folder / shadows.MARKS).read_bytes()
            yield from (m for n, (m, _) in enumerate(pairs) if marks[2 * n : 2 * n + 2] == b"\0\1")

"""Choosing the tests for a bug's turn in a fork that lasts, and judging what it showed."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from refute.mutate.python.controls import Controls
from refute.mutate.python.reach import Reach
from refute.mutate.record import Attempt, Scope
from refute.probe.orders import Swap
from refute.suite.worker import Worker

MAX_TESTS = 60
MAX_FORKS = 2
"""For one bug."""
MAX_PRELUDE = 64
MAX_PRELUDE_SECONDS = 0.25
PATIENCE = 0.04
"""A turn that is late is given up, and says nothing."""

Prelude = tuple[int, ...]
"""The earlier tests that leave something for a test. They run once, on the original code."""


class Turns:
    """Shared by all workers."""

    def __init__(self, reach: Reach, controls: Controls) -> None:
        self._reach = reach
        self._controls = controls
        self._preludes: dict[int, Prelude | None] = {}
        self._unfit: set[Prelude] = set()

    def catch(
        self, worker: Worker, swap: Swap, reaching: Sequence[int], likely: Iterable[int]
    ) -> Attempt | set[int]:
        """The catch, or else the tests that passed.

        As for any guess, the bug must leave nothing behind, unless no earlier test could hide it.
        """
        passed: set[int] = set()
        order = replace(self._controls.order(None), swap=swap, patience=PATIENCE)
        for prelude, tests in self._parties(reaching, likely) if order.direct else ():
            answer = worker.run_turn(replace(order, tests=tests, prelude=list(prelude)))
            if answer.unfit:
                self._unfit.add(prelude)
            elif answer.cleared and (not answer.trail or answer.test == tests[0] == reaching[0]):
                return Attempt(
                    Scope.LIKELY, answer, repeated=True, original_passes=True, same_state=True
                )
            elif answer.trail or not answer.passed:
                break
            else:
                passed.update(tests[: tests.index(answer.test) + 1])
        return passed

    def _parties(
        self, reaching: Sequence[int], likely: Iterable[int]
    ) -> list[tuple[Prelude, list[int]]]:
        """The tests that have caught bugs close by come first, and then one of each function."""
        reached, cases = set(reaching), defaultdict(list)
        allowed = set(self._controls.independent(reaching)) & self._reach.contained
        for test in sorted(allowed):
            cases[self._reach.functions[test]].append(test)
        spread = itertools.chain.from_iterable(itertools.zip_longest(*cases.values()))
        parties: dict[Prelude, list[int]] = defaultdict(list)
        for test in dict.fromkeys(t for t in itertools.chain(likely, spread) if t in allowed):
            prelude = self._prelude(test)
            if prelude is not None and prelude not in self._unfit and reached.isdisjoint(prelude):
                parties[prelude].append(test)
        return [(prelude, tests[:MAX_TESTS]) for prelude, tests in parties.items()][:MAX_FORKS]

    def _prelude(self, test: int) -> Prelude | None:
        if test not in self._preludes:
            before = self._reach.sequence([test])[:-1]
            is_short = len(before) <= MAX_PRELUDE and self._reach.cost(before) < MAX_PRELUDE_SECONDS
            self._preludes[test] = tuple(before) if is_short else None
        prelude = self._preludes[test]
        return None if prelude is None or self._controls.flaky.keys() & prelude else prelude

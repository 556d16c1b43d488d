"""Runs of the original code, which say whether a failure with a bug in place means anything."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import inf

from refute.mutate.python.reach import Reach
from refute.mutate.record import PLAIN_PATIENCE, vouching_runs
from refute.probe.orders import Order
from refute.suite.baseline import Baseline
from refute.suite.messages import Answer, Ending
from refute.suite.worker import Worker

MAX_EXAMINATIONS = 4
REPEATS = 8
"""How often a test under suspicion is run on the original code."""


class Controls:
    """Shared by all workers. Two of them may now and then make the same run, which is harmless."""

    def __init__(self, baseline: Baseline, reach: Reach, flaky: dict[int, str]) -> None:
        self.flaky = flaky
        """Tests that turned out to both pass and fail on the original code, and how they fail."""
        self._baseline = baseline
        self._reach = reach
        self._answers: dict[object, Answer] = {}
        self._examined: Counter[int] = Counter()
        self._vouched: dict[int, bool] = {}
        self._is_direct = baseline.is_direct

    def aside(self) -> list[str]:
        tests = self._baseline.schedule.tests
        return [*self._baseline.aside, *(tests[number] for number in self.flaky.copy())]

    def steady(self, tests: Sequence[int]) -> list[int]:
        return [test for test in tests if test not in self.flaky]

    def independent(self, tests: Sequence[int]) -> list[int]:
        """Those that have never given another result in other company."""
        return [test for test in tests if test not in self._examined]

    def order(self, tests: Sequence[int] | None, watch: Sequence[int] = ()) -> Order:
        return Order(
            self._baseline.schedule.overhead,
            tests=None if tests is None else list(tests),
            aside=self.aside(),
            watch=list(watch),
            direct=self._is_direct,
        )

    def plain_order(self) -> Order:
        return replace(self.order(None), plain=True, direct=False, patience=PLAIN_PATIENCE)

    def run_plainly(self, worker: Worker) -> Answer:
        key = len(self.flaky)
        if key not in self._answers or not self._answers[key].passed:
            self._answers[key] = worker.run_from_start(self.plain_order())
        return self._answers[key]

    def run(
        self,
        worker: Worker,
        tests: Sequence[int] | None,
        watch: Sequence[int] = (),
        checks: list[int] | None = None,
        *,
        fresh: bool = False,
    ) -> Answer:
        """`tests`, or all of them, on the original code. With `fresh`, it is imported anew."""
        chosen = len(self.flaky) if tests is None else tuple(tests)
        key = (chosen, tuple(watch), None if checks is None else tuple(checks), fresh)
        if key not in self._answers:
            order = replace(self.order(tests, watch), checks=checks)
            answer = worker.run_fresh(order) if fresh else self._run(worker, order)
            if answer.objects:
                self.examine(worker, answer.test, failure=answer)
            if answer.ending is Ending.LOST:
                return answer
            self._answers[key] = answer
        return self._answers[key]

    def vouch(self, worker: Worker, test: int) -> bool:
        """Whether a test that reads the clock or randomness keeps passing, with other seeds."""
        if test not in self._vouched:
            tests = self.steady(self._reach.sequence([test]))
            runs = vouching_runs(self._reach.cost(tests))
            if self._is_direct and self._passes_in_rounds(worker, tests, runs):
                runs = 0
            for seed in range(runs):
                answer = self._run(worker, replace(self.order(tests), reseed=seed))
                if (
                    answer.objects
                    and answer.test == test
                    and (seed or self.run(worker, tests).passed)
                ):
                    self.flaky[test] = answer.message or "it does not end in time"
                    break
                if answer.ending is Ending.LOST:
                    return False
            self._vouched[test] = test not in self.flaky
        return self._vouched[test]

    def _passes_in_rounds(self, worker: Worker, tests: list[int], runs: int) -> bool:
        """One process will do for a test that needs no other and leaves nothing behind."""
        forks = 1 if len(tests) == 1 and tests[0] not in self._reach.writers else vouching_runs(inf)
        rounds = -(-runs // forks)
        for first in range(0, runs, rounds):
            answer = self._run(worker, replace(self.order(tests), reseed=first, rounds=rounds))
            if not (answer.passed and answer.again):
                return False
        return True

    def examine(self, worker: Worker, test: int, failure: Answer | None = None) -> None:
        """Find out whether a test that has given two different results is flaky."""
        self._examined[test] += 1
        if test < 0 or test in self.flaky or self._examined[test] > MAX_EXAMINATIONS:
            return
        order = self.order(self.steady(self._reach.sequence([test])))
        passes, failures = 0, [failure] if failure and failure.test == test else []
        for _ in range(REPEATS):
            answer = self._run(worker, order)
            passes += answer.passed
            failures += [answer] if answer.objects and answer.test == test else []
            if passes and failures and (len(failures) > 1 or not failure):
                self.flaky[test] = failures[-1].message or "it does not end in time"
                return
            if answer.hung:
                break

    def _run(self, worker: Worker, order: Order) -> Answer:
        answer = worker.run_collected(order)
        return worker.run_fresh(order) if answer.ending is Ending.REFUSED else answer

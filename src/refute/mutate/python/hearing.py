"""Running chosen tests against one bug, with the further runs that make a result believable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from refute.mutate.python.controls import Controls
from refute.mutate.python.reach import Reach
from refute.mutate.record import Attempt, Scope
from refute.probe.orders import COLLECTING, Order
from refute.suite.messages import Answer, Ending
from refute.suite.worker import Worker

GUESS_PATIENCE = 0.2

Runner = Callable[[Order], Answer]
"""Carries out an order with the bug in place."""


@dataclass
class Hearing:
    worker: Worker
    run: Runner
    reach: Reach
    controls: Controls
    reaching: list[int]
    """The tests that run the changed code."""
    fresh: bool
    """The original is to be imported anew, as the bug is."""

    def try_likely(self, guess: list[int]) -> Attempt:
        """Earlier tests that run the bug are left out, so it must be seen to leave nothing."""
        guess = self.controls.steady(self.reach.sequence(guess))
        order = self.controls.order(guess, self._watched(guess))
        answer = self.run(replace(self._insisting(order), patience=GUESS_PATIENCE))
        before = [test for test in guess if test <= answer.test]
        if answer.cleared and (answer.test == self.reaching[0] or self._is_clean(answer, before)):
            return self._insisted(Scope.LIKELY, answer, self._alone(answer.test))
        if answer.is_out_of_steps and answer.test >= 0:
            return self._compare(Scope.LIKELY, answer, before)
        return self._confirm(Scope.LIKELY, answer)

    def try_reaching(self, *, suffices: bool) -> Attempt:
        """`suffices` says that no other test can run the changed code, so passing counts too."""
        tests = self.controls.steady(self.reach.sequence(self.reaching))
        answer = self.run(self._insisting(self.controls.order(tests, self.reaching)))
        if answer.cleared:
            earlier = [test for test in self.reaching if test < answer.test]
            if not earlier or self._is_clean(answer, earlier):
                return self._insisted(Scope.REACHING, answer, self._alone(answer.test))
        if answer.ending is Ending.SPUN and answer.test >= 0:
            return self._compare(Scope.REACHING, answer, [t for t in tests if t <= answer.test])
        if not (answer.passed and suffices):
            return self._confirm(Scope.REACHING, answer, _patience_after(answer))
        return Attempt(Scope.REACHING, answer, same_state=self._leaves_the_same(answer, tests))

    def try_whole(self) -> Attempt:
        answer = self.run(self._insisting(self.controls.order(None)))
        if not answer.objects:
            return Attempt(Scope.WHOLE, answer)
        if answer.cleared:
            return self._insisted(Scope.WHOLE, answer, None)
        # Chance has little part in these two, and a repeat would cost as much again.
        repeated = answer.test == COLLECTING or answer.ending is Ending.SPUN
        # A test that leaves nothing behind cannot have upset its own second run.
        repeated |= bool(answer.again) and answer.test not in self.reach.writers
        if not repeated and answer.test >= 0:
            alone = self.controls.order(self._alone(answer.test))
            repeated = self.run(replace(alone, patience=_patience_after(answer))).objects
        if not repeated:
            again = self.run(self.controls.order(None))
            if again.passed:
                self.controls.examine(self.worker, answer.test)
                return Attempt(Scope.WHOLE, again)
            repeated = again.objects and again.test == answer.test
        passes = self._original(None).passed
        attempt = Attempt(Scope.WHOLE, answer, repeated=repeated, original_passes=passes)
        return self._against_chance(attempt, None)

    def _leaves_the_same(self, answer: Answer, tests: list[int]) -> bool:
        """The original's trail is made by the tests that write, so the rest can often be spared."""
        watched, writers = set(self.reaching), set(self.reach.writers)
        if not answer.trail and watched.isdisjoint(writers):
            return True
        checks = set()
        for last in watched & writers:
            while last + 1 in watched:
                last += 1
            checks.add(last)
        few = [test for test in tests if test in writers or test in checks]
        if self.reach.cost(few) < self.reach.cost(tests) / 2:
            watch, fresh = sorted(watched.intersection(few)), self.fresh
            original = self.controls.run(self.worker, few, watch, sorted(checks), fresh=fresh)
            if original.passed and original.trail == answer.trail:
                return True
        original = self._original(tests, self.reaching)
        return original.passed and original.trail == answer.trail

    def _insisting(self, order: Order) -> Order:
        """A rerun in one fork proves little if the test can keep state outside the sandbox."""
        earliest = min(self.reaching, default=None)
        return replace(order, insist=self.reach.is_isolated, earliest=earliest)

    def _insisted(self, scope: Scope, answer: Answer, tests: list[int] | None) -> Attempt:
        """In one process the test has failed, passed without the bug, and failed again."""
        attempt = Attempt(
            scope, answer, repeated=True, original_passes=True, same_state=scope is not Scope.WHOLE
        )
        return self._against_chance(attempt, tests)

    def _is_clean(self, answer: Answer, tests: list[int]) -> bool:
        """Whether these tests leave nothing behind, with the bug or without."""
        return not answer.trail and not any(
            test in self.reach.writers for test in set(tests).intersection(self.reaching)
        )

    def _original(self, tests: list[int] | None, watch: Sequence[int] = ()) -> Answer:
        return self.controls.run(self.worker, tests, watch, fresh=self.fresh)

    def _confirm(self, scope: Scope, answer: Answer, patience: float = 1) -> Attempt:
        """See a test fail again, with just the tests before it that leave something for it."""
        while answer.objects and answer.test >= 0:
            tests = self._alone(answer.test)
            order = self.controls.order(tests, self._watched(tests))
            again = self.run(replace(order, patience=patience))
            if patience < 1 and again.hung and again.test != answer.test:
                again = self.run(order)
            if again.objects and again.test == answer.test:
                return self._compare(scope, again, tests)
            if again.passed and not answer.hung:
                self.controls.examine(self.worker, answer.test)
            if not (again.objects and again.test < answer.test):
                break
            answer, patience = again, 1
        return Attempt(scope, answer)

    def _compare(self, scope: Scope, failure: Answer, tests: list[int]) -> Attempt:
        original = self._original(tests, self._watched(tests))
        # A bug that leaves something behind here would do so in the earlier tests that run it too,
        # and that can hide it: a check that a setting is put back passes if it was wrong before.
        same_state = original.trail == failure.trail or failure.test <= self.reaching[0]
        attempt = Attempt(
            scope, failure, repeated=True, original_passes=original.passed, same_state=same_state
        )
        return self._against_chance(attempt, tests)

    def _against_chance(self, attempt: Attempt, tests: list[int] | None) -> Attempt:
        test = attempt.answer.test
        if not (attempt.is_final and test in self.reach.chancy):
            return attempt
        confirmed = self.controls.vouch(self.worker, test)
        is_thrice = attempt.answer.cleared and attempt.answer.again > 1
        if confirmed and not (attempt.answer.hung or is_thrice):
            confirmed = self.run(self.controls.order(tests)).objects
        return replace(attempt, chancy=True, confirmed=confirmed)

    def _alone(self, test: int) -> list[int]:
        return self.controls.steady(self.reach.sequence([test]))

    def _watched(self, tests: list[int]) -> list[int]:
        return (
            sorted(set(tests).intersection(self.reaching)) if tests[-1:] > self.reaching[:1] else []
        )


def _patience_after(answer: Answer) -> float:
    """A test that has slept through all of its time need only be seen to fall asleep again."""
    return GUESS_PATIENCE if answer.asleep else 1

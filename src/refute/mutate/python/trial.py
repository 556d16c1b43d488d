"""Taking one bug to its verdict, by quicker ways first and surer ways after."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from refute.mutate.mutant import Mutant
from refute.mutate.python.controls import Controls
from refute.mutate.python.hearing import Hearing, Runner
from refute.mutate.python.reach import Reach
from refute.mutate.python.shadowing import Shadowing
from refute.mutate.python.turns import Turns
from refute.mutate.record import Attempt, Record, Route, Scope
from refute.probe.orders import Order, Swap
from refute.suite.messages import Answer, Ending
from refute.suite.worker import Rewrite, Worker

LIKELY_TESTS = 4
FORK_SECONDS = 0.01
"""About what one more run costs, in the time of the baseline's tests."""
_QUITS = re.compile(rb"\b(_exit|pytest\.exit|os\.exec\w+)\(")
_NO_RESULT = (Ending.REFUSED, Ending.LOST)


class Trials:
    """Shared by all workers, which learn from each other which tests catch bugs where."""

    def __init__(self, reach: Reach, controls: Controls) -> None:
        self._reach = reach
        self._controls = controls
        self._turns = Turns(reach, controls)
        self._shadowing = Shadowing(reach, controls)
        self._catchers: dict[object, Counter[int]] = defaultdict(Counter)
        # An earlier test could end the run with status 0, and then no later one would ever fail.
        self._may_quit = any(_QUITS.search(m.file.text) for m in reach.markings.values())

    def run(self, worker: Worker, mutant: Mutant) -> Record:
        record = self._try(worker, mutant)
        self._shadowing.pass_over(mutant)
        return record

    def _try(self, worker: Worker, mutant: Mutant) -> Record:
        marking = self._reach.markings[mutant.path]
        route, swap = self._reach.route(mutant), marking.swap(mutant)
        tried = self._take_turn(worker, mutant, route, swap)
        if isinstance(tried, Attempt):
            self._learn(mutant, tried.answer.test)
            return Record(route, attempts=[tried], way="swapped")
        checked = worker.compile(swap.old, swap.new)
        if not checked.passed:
            checked = worker.compile(*marking.texts(mutant))
        if checked.ending is Ending.FAILED:
            return Record(route, syntax_error=checked.message)
        if not checked.passed and self._reach.is_loaded(mutant.path):
            # Under `filterwarnings = error`, a warning from the compiler breaks the import.
            route = replace(route, whole=True, fresh=True, separable=False)
        if not (route.whole or self._controls.steady(route.tests)):
            return Record(replace(route, reached=False))

        record, rewrites = Record(route), [mutant.rewrite()]

        def swapped(order: Order) -> Answer:
            return worker.run_collected(replace(order, swap=swap), rewrites)

        if checked.passed and (spared := self._spare(worker, mutant, route, swapped)):
            return replace(record, attempts=[spared], way="compared")
        if not route.fresh:
            record.way = "swapped"
            if self._widen(worker, mutant, record, swapped, tried):
                return record
        if route.fresh or record.attempts[-1].answer.ending in _NO_RESULT:
            record.way = "reimported"
            with self._importing(worker, rewrites, route) as reimported:
                if self._widen(worker, mutant, record, reimported, set()):
                    return record
        record.way = "restarted"
        record.attempts.append(self._restart(worker, mutant))
        return record

    def run_plainly(self, worker: Worker, mutant: Mutant) -> Answer:
        """The slow way: the edit on disk, a new pytest, and the whole suite."""
        return worker.run_from_start(self._controls.plain_order(), [mutant.rewrite()])

    def _take_turn(
        self, worker: Worker, mutant: Mutant, route: Route, swap: Swap
    ) -> Attempt | set[int]:
        reaching = self._controls.steady(route.tests)
        is_fit = route.separable and reaching and not (route.fresh or route.whole or self._may_quit)
        if not is_fit or mutant in self._shadowing.idle:
            return set()
        return self._turns.catch(worker, swap, reaching, self._catchers_near(mutant))

    def _spare(
        self, worker: Worker, mutant: Mutant, route: Route, swapped: Runner
    ) -> Attempt | None:
        """If the bug never gives another value, only a test with other luck could notice it."""
        reach, tests = self._reach, self._controls.steady(route.tests)
        unsteady = reach.unsteady(tests)
        if unsteady and (route.whole or route.fresh):
            return None
        spared = reach.total if route.whole else reach.cost(tests) - reach.cost(unsteady)
        if not (spared > 0 and self._shadowing.is_idle(worker, mutant, spared)):
            return None
        if not unsteady:
            scope = Scope.WHOLE if route.whole else Scope.REACHING
            return Attempt(scope, Answer(Ending.PASSED), same_state=True)
        hearing = Hearing(worker, swapped, reach, self._controls, unsteady, fresh=False)
        attempt = hearing.try_reaching(suffices=True)
        return attempt if attempt.answer.passed and attempt.is_final else None

    def _importing(
        self, worker: Worker, rewrites: list[Rewrite], route: Route
    ) -> AbstractContextManager[Runner]:
        """A pause after collecting pays only if several runs are likely to follow."""
        if route.separable:
            return worker.collecting_once(rewrites, self._controls.aside())
        return nullcontext(lambda order: worker.run_fresh(order, rewrites))

    def _widen(
        self, worker: Worker, mutant: Mutant, record: Record, run: Runner, tried: set[int]
    ) -> bool:
        """Run more and more tests until the matter is settled. False if it never is.

        The tests that were `tried` have passed in a turn, so they make poor guesses.
        """
        reaching = self._controls.steady(record.route.tests)
        # While a collection with the bug is paused, a fresh run would be a fork of that one.
        fresh = record.way != "swapped" and not record.route.separable
        hearing = Hearing(worker, _untraced(run), self._reach, self._controls, reaching, fresh)
        for stage in self._stages(hearing, mutant, record.route, tried):
            attempt = stage()
            record.attempts.append(attempt)
            if attempt.answer.passed and attempt.scope is not Scope.WHOLE and self._reach.is_small:
                continue
            if attempt.is_final and attempt.answer.test >= 0:
                self._learn(mutant, attempt.answer.test)
            if attempt.is_final or attempt.answer.ending in _NO_RESULT:
                return attempt.is_final
        return False

    def _stages(
        self, hearing: Hearing, mutant: Mutant, route: Route, tried: set[int]
    ) -> Iterator[Callable[[], Attempt]]:
        reaching = hearing.reaching
        if reaching and route.separable:
            if not self._may_quit:
                for guess in self._guesses(mutant, reaching):
                    if not tried.issuperset(guess):
                        yield functools.partial(hearing.try_likely, guess)
            # Where all the tests must pass in the end, it is no gain to run most of them first.
            if not route.whole or 2 * self._reach.cost(reaching) < self._reach.total:
                yield functools.partial(hearing.try_reaching, suffices=not route.whole)
        yield hearing.try_whole

    def _guesses(self, mutant: Mutant, among: Sequence[int]) -> Iterator[list[int]]:
        yield self._likely(mutant, among)
        yield self._light(among)

    def _likely(self, mutant: Mutant, among: Sequence[int]) -> list[int]:
        """The tests that have caught most bugs close by, if trying them first is likely to pay."""
        reach, allowed = self._reach, set(self._controls.independent(among))
        found = [test for test in self._catchers_near(mutant) if test in allowed]
        if not found:
            return []
        usual = reach.cost(reach.sequence(test for test in among if test <= found[0]))
        # A second guess that costs much more than the first would be paid for at every miss.
        most = max(2 * reach.cost(found[:1]), FORK_SECONDS / LIKELY_TESTS)
        guess = sorted([test for test in found if reach.cost([test]) <= most][:LIKELY_TESTS])
        return guess if usual > reach.cost(guess) + FORK_SECONDS else []

    def _light(self, among: Sequence[int]) -> list[int]:
        """All but the few slow tests, if those would hold the rest up. They seldom catch more."""
        reach = self._reach
        light = [test for test in self._controls.independent(among) if test not in reach.heavy]
        skipped = (test for test in among if test in reach.heavy and [test] < light[-1:])
        return light if reach.cost(skipped) > reach.cost(reach.sequence(light)) / 2 else []

    def _restart(self, worker: Worker, mutant: Mutant) -> Attempt:
        answer = self.run_plainly(worker, mutant)
        if not answer.objects:
            return Attempt(Scope.WHOLE, answer)
        again = self.run_plainly(worker, mutant)
        if again.passed:
            return Attempt(Scope.WHOLE, again)
        passes = self._controls.run_plainly(worker).passed
        attempt = Attempt(Scope.WHOLE, answer, repeated=again.objects, original_passes=passes)
        if answer.test not in self._reach.chancy:
            return attempt
        steady = self._controls.vouch(worker, answer.test)
        confirmed = steady and self.run_plainly(worker, mutant).objects
        return replace(attempt, chancy=True, confirmed=confirmed)

    def _learn(self, mutant: Mutant, catcher: int) -> None:
        for key in self._neighbourhoods(mutant):
            self._catchers[key][catcher] += 1

    def _catchers_near(self, mutant: Mutant) -> list[int]:
        ranked = (self._catchers[key].copy().most_common() for key in self._neighbourhoods(mutant))
        return [*dict.fromkeys(test for near in ranked for test, _ in near)]

    def _neighbourhoods(self, mutant: Mutant) -> tuple[object, ...]:
        mark = self._reach.markings[mutant.path].mark(mutant.site)
        return mark, (mutant.path, mutant.scope), mutant.path


def _untraced(run: Runner) -> Runner:
    """Counting steps slows a test down, which must not be why it fails or runs out of time."""

    def fairly(order: Order) -> Answer:
        answer = run(order)
        is_moot = answer.hung and order.patience < 1  # A guess that hangs is tried again anyway.
        if answer.traced and answer.objects and not (answer.is_out_of_steps or is_moot):
            return run(replace(order, counts=False))
        return answer

    return fairly

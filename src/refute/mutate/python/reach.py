"""Which tests could notice a bug, from a run of the suite with every site logging itself.

Until a bug's site runs, the buggy program is the original. So a test can notice the bug only if it
runs the site, reads the file, or meets something that an earlier run of the site left behind.
"""

import bisect
import functools
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from refute.mutate.bench import Visitors
from refute.mutate.mutant import Mutant
from refute.mutate.python.marking import Marking
from refute.mutate.python.planter import fault
from refute.mutate.record import Route
from refute.probe import roster
from refute.probe.orders import Marks, Order
from refute.source.outline import Span
from refute.suite.baseline import Baseline
from refute.suite.census import Census
from refute.suite.worker import Worker

SMALL_SUITE_TESTS = 100
SMALL_SUITE_SECONDS = 1.0
HEAVY_SECONDS, HEAVY_FACTOR = 0.01, 10
"""A heavy test takes this long, and this many times as long as the median one."""


class Surveyor:
    def __init__(self, markings: Sequence[Marking]) -> None:
        self._markings = markings

    @functools.cached_property
    def unmarked(self) -> set[str]:
        """The files that would not compile with marks in them, such as for too many brackets."""
        return {
            marking.file.path
            for marking in self._markings
            if fault(marking.instrumented("").data) and not fault(marking.file.data)
        }

    def __call__(self, worker: Worker, order: Order, census: Census) -> Census:
        marks = worker.scratch.root / "marks"
        marks.write_bytes(bytes(max((marking.stop for marking in self._markings), default=1)))
        marked = [marking for marking in self._markings if marking.file.path not in self.unmarked]
        sources = [marking.file.path for marking in marked]
        order = replace(order, marks=Marks(str(marks), sources))
        return census.take(worker, order, [marking.instrumented(str(marks)) for marking in marked])


class Reach:
    def __init__(
        self,
        baseline: Baseline,
        markings: Mapping[str, Marking],
        unmarked: set[str],
        *,
        isolated: bool,
    ) -> None:
        """`isolated` is false if tests can share what is outside the sandbox, like a database."""
        survey = baseline.survey
        self.markings = markings
        self._forks = baseline.schedule.forks_after_collection
        self.is_isolated = isolated
        self._unmarked = unmarked
        self.seconds = {case.number: case.seconds for case in baseline.plain.cases}
        self.total = sum(self.seconds.values())
        self.is_small = len(self.seconds) <= SMALL_SUITE_TESTS and self.total <= SMALL_SUITE_SECONDS
        """Running all of it costs little, and also covers state that the survey cannot see."""
        most = max(HEAVY_SECONDS, HEAVY_FACTOR * statistics.median(self.seconds.values()))
        self.heavy = {test for test, seconds in self.seconds.items() if seconds > most}
        ran = [case.number for case in survey.cases]
        self.is_known = survey.is_complete and not survey.broken and ran == list(self.seconds)
        cases = survey.cases if self.is_known else []
        self._tests: dict[int, list[int]] = defaultdict(list)
        self._readers: dict[str, list[int]] = defaultdict(list)
        for case in cases:
            for site in {*case.sites, *case.shared}:
                self._tests[site].append(case.number)
            for path in case.read:
                self._readers[path].append(case.number)
        # A test that the marks upset did not show all that it does.
        results = {case.number: case.result for case in baseline.plain.cases}
        self._blind = [case.number for case in cases if case.result != results[case.number]]
        self._unsure = [*self._blind, *(case.number for case in cases if case.roves)]
        # A fixture that is made after a change, and not before it, may come out otherwise.
        acts = [(case.number, case.local) for case in cases if case.writes]
        acts += (maker for case in cases for maker in case.makers)
        self.writers = sorted({*(test for test, _ in acts), *self._blind})
        self.chancy = {case.number for case in cases if case.chancy} if cases else set(self.seconds)
        self._local = set(self.writers).difference(
            self._blind, (t for t, local in acts if not local)
        )
        self._files = [test.partition("::")[0] for test in baseline.schedule.tests]
        if not (isolated and self.is_known):
            self.writers, self._local = sorted(self.seconds), set()
        contained = {case.number for case in cases if case.contained and case.result == "passed"}
        self.contained = contained.difference(self.writers, self._unsure, self.heavy)
        """The quick tests that can run any number of times in one process, all the same."""
        self.functions = [roster.function(test) for test in baseline.schedule.tests]
        early = [point for name, point in survey.points.items() if name != "end"]
        self._early = {site for point in early for site in (*point.sites, *point.shared)}
        self._read_early = {path for point in early for path in point.read}
        self._shared = {site for case in cases for site in case.shared}
        self._shared |= {s for p in survey.points.values() for s in (*p.sites, *p.shared)}
        self.read = {*self._readers, *self._read_early}
        """The sources that are read as text."""

    def is_loaded(self, path: str) -> bool:
        first = self.markings[path].first
        return not self._sees(path) or first in self._shared or first in self._tests

    def is_plain_to_see(self, mutant: Mutant) -> bool:
        """Whether the bug is reached, and can be noticed only by running it."""
        is_seen = self._sees(mutant.path) and mutant.path not in self.read and not self._blind
        return is_seen and self.is_isolated and self.route(mutant).reached

    def unsteady(self, tests: Iterable[int]) -> list[int]:
        """Those that could meet other values in another run."""
        return [test for test in tests if test in self.chancy or test in self._unsure]

    def visitors(self, path: str, span: Span) -> Visitors:
        site = self.markings[path].mark(span)
        return Visitors(self._tests.get(site, ()), site in self._shared or not self._sees(path))

    def route(self, mutant: Mutant) -> Route:
        path, marking = mutant.path, self.markings[mutant.path]
        site, visit = marking.mark(mutant.site), marking.visits[mutant.site]
        if not self._sees(path):
            return Route(True, (), whole=True, fresh=True)
        reached = site in self._tests or site in self._shared
        if visit is None or mutant.origin:
            return Route(reached, self._tests.get(site, ()), whole=True, fresh=True)
        early = site in self._early or path in self._read_early
        # What a module does as it loads may be registered anywhere, and it is done only once.
        lasting = reached and not (visit.in_function and self.is_isolated)
        whole = early or lasting or site in self._shared
        separable, sites = not whole, {site}
        if visit.is_default and self.is_isolated and path not in self._read_early:
            # A default is only kept at import. It takes effect where its function runs.
            sites = marking.marks_in(visit.definitions[-1])
            separable = sites.isdisjoint(self._shared)
        tests = {test for site in sites for test in self._tests.get(site, ())}
        return Route(
            reached,
            sorted(tests.union(self._readers.get(path, ()), self._unsure)),
            whole=whole,
            fresh=early or not self._forks or path in self._readers,
            separable=separable and self._forks,
        )

    def sequence(self, tests: Iterable[int]) -> list[int]:
        """`tests` in the suite's order, with each earlier test that leaves something for them."""
        wanted = set(tests)
        earlier = self.writers[: bisect.bisect(self.writers, max(wanted, default=-1))]
        wanted.update(test for test in earlier if test not in self._local)
        files = {self._files[test] for test in wanted}
        return sorted(wanted.union(test for test in earlier if self._files[test] in files))

    def cost(self, tests: Iterable[int]) -> float:
        return sum(self.seconds.get(test, 0) for test in tests)

    def _sees(self, path: str) -> bool:
        return self.is_known and path not in self._unmarked

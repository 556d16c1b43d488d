"""Checking a model by visiting every state that it can reach."""

from collections import Counter

from refute.evidence import Grade, NotChecked, Update
from refute.tla import _explorer, second, traces
from refute.tla.audit import audit
from refute.tla.checks import Check, Checks, Role
from refute.tla.clock import Clock
from refute.tla.events import end_with
from refute.tla.explorer import Explorer
from refute.tla.jobs import Job
from refute.tla.ledger import Ledger
from refute.tla.model import Entry
from refute.tla.options import Options
from refute.tla.syntax.tree import Definition

_INT_MAX = 2**31 - 1


class Exhaustive:
    def __init__(
        self, explorer: Explorer, checks: Checks, options: Options, ledger: Ledger, clock: Clock
    ) -> None:
        self._explorer, self._checks, self._options = explorer, checks, options
        self._ledger, self._clock = ledger, clock

    def run(self) -> None:
        if not self._explore(reduce=True):
            self._ledger.details["rerun"] = "without SYMMETRY and VIEW, which had made up a lasso"
            self._explore(reduce=False)

    def _explore(self, *, reduce: bool) -> bool:
        """Returns False if it takes a search without SYMMETRY and VIEW to decide."""
        explorer, checks, ledger = self._explorer, self._checks, self._ledger
        assert checks.next
        job = Job(explorer, checks, self._options, reduce=reduce)
        search = _explorer.Search(explorer.machine, job.data)

        def glance() -> Update:
            if job.data["workers"] > 1:
                second.prepare()
            return self._status(search)

        self._clock.status = glance
        try:
            search.run(explorer.machine)
        finally:
            # The state that ends a search is not stored, though it counts.
            event = search.event
            self._status(search, is_beyond=event is not None and event[0] in ("initial", "state"))
        ledger.unfinished = "the rest of the model"
        with explorer.host.replaying():
            if self._options.needs_graph:
                from refute.tla.graph import export

                export(explorer, checks, search, self._options, ledger, self._clock)
            if self._options.visit:
                self._options.visit(explorer, checks, search)
            if event is not None:
                trace = traces.path(explorer, search, search.event_source, event[2])
                end_with(event, trace, explorer, checks, job, ledger)
        self._note_coverage(job, search)
        grade = Grade.OBSERVED if job.is_random else Grade.PROVED
        if job.is_random and reduce:
            ledger.gaps.append(
                NotChecked("the choices not drawn", "the model picks values at random")
            )
        if search.initial_states:
            ledger.passed(checks.having(Role.INVARIANT, Role.INITIALLY, Role.EVERY_STEP), grade)
            ledger.passed([checks.next] * self._options.deadlock, grade)
        if checks.having(Role.LIVENESS) and search.initial_states:
            from refute.tla.liveness import Liveness

            ledger.unfinished = "the liveness properties"
            if not Liveness(explorer, checks, job, search, self._clock).decide(ledger, grade):
                return False
        ledger.details["audit"] = audit(explorer, job, search, self._options.seed, self._clock)
        return True

    def _status(self, search: _explorer.Search, *, is_beyond: bool = False) -> Update:
        depth = search.covered_depth
        distinct, waiting = search.distinct + is_beyond, search.distinct - search.expanded
        stats = {"distinct": distinct, "generated": search.generated, "depth": depth + is_beyond}
        self._ledger.stats |= stats
        if depth:
            self._ledger.unfinished = f"the states beyond depth {depth:,}"
        figures = {
            "generated": search.generated,
            "distinct": distinct,
            "diameter": depth,
            "queue": waiting,
        }
        self._explorer.host.figures |= {name: min(n, _INT_MAX) for name, n in figures.items()}
        return Update(
            "exploring", note=f"{distinct:,} states, depth {depth:,}, {waiting:,} waiting"
        )

    def _note_coverage(self, job: Job, search: _explorer.Search) -> None:
        seen, plan, taken = self._ledger.seen, self._explorer.plan, search.taken()
        assert self._checks.next
        seen.note("complete")
        if search.initial_states:
            seen.note("initial", 0)
        counts = dict(zip(job.hopes, search.hoped(), strict=True))
        for check in self._checks.having(Role.POSSIBLE):
            self._explorer.host.count_possible(check.entry.name, counts[check])
        actions: Counter[Definition] = Counter()
        for node in plan.labels[job.data["next"]]:
            actions[plan.terms[node].data[0]] += taken.get(node, 0)
        for action, count in actions.items():
            entry = Entry(action.name, action.body, action.span)
            counts[Check(Role.ACTION, entry, self._checks.next.term)] = count
        for check, count in counts.items():
            number = seen.number(check)
            if count:
                seen.note("happened", number)
        self._ledger.details["actions"] = {action.name: count for action, count in actions.items()}

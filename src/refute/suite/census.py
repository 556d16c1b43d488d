"""One run of the whole suite, with what happened to each test."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from refute.probe.orders import Order
from refute.suite.messages import Answer, Broken, Case, Collected, Ending, Event, Loaded, Point
from refute.suite.worker import Rewrite, Worker


@dataclass
class Census:
    """It fills as the run goes on, so another thread can show its progress."""

    tests: list[str] = field(default_factory=list)
    """All that were collected, including those set aside."""
    modules: list[str] = field(default_factory=list)
    """The files that hold test functions, relative to the project."""
    cases: list[Case] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)
    points: dict[str, Point] = field(default_factory=dict)
    strays: dict[str, str] = field(default_factory=dict)
    """The modules that were loaded from outside the project, and their files."""
    loaded: Loaded = field(default_factory=lambda: Loaded({}))
    is_straight: bool = False
    answer: Answer = field(default_factory=lambda: Answer(Ending.LOST))
    output: str = ""
    overhead: float = 0
    """The seconds that were not spent in tests."""

    def take(self, worker: Worker, order: Order, rewrites: Sequence[Rewrite] = ()) -> "Census":
        project = f"{worker.sandbox.project}/"
        foreign = tuple(f"{p}/" for p in worker.sandbox.foreign if str(p).startswith(project))

        def note(event: Event) -> None:
            match event:
                case Case():
                    self.cases.append(event)
                case Point():
                    self.points[event.name] = event
                case Broken():
                    self.broken[event.name] = event.message
                case Collected():
                    self.tests = list(worker.schedule.tests) or event.tests
                    self.modules = [path.removeprefix(project) for path in event.modules]
                    self.is_straight = event.is_straight
                case Loaded():
                    self.loaded = event
                    for name, path in event.files.items():
                        if not path.startswith(project) or path.startswith(foreign):
                            self.strays[name] = path

        started = time.monotonic()
        self.answer = worker.run_from_start(order, rewrites, note)
        self.overhead = max(time.monotonic() - started - sum(c.seconds for c in self.cases), 0)
        self.output = worker.output()
        return self

    @property
    def is_complete(self) -> bool:
        return self.answer.ending in (Ending.PASSED, Ending.FAILED) and bool(self.tests)

    def failures(self) -> dict[str, str]:
        """Each test or file that did not pass, and why."""
        found = {name: f"it cannot be collected: {why}" for name, why in self.broken.items()}
        for case in self.cases:
            if case.result == "failed" and case.number >= 0:
                found[self.tests[case.number]] = f"it fails: {case.message}"
        answer = self.answer
        if not self.is_complete and answer.test >= 0 and self.tests:
            cause = "it does not end in time" if answer.hung else answer.message
            found[self.tests[answer.test]] = cause
        return found

"""A scratch copy of the project, and the probes that run its tests."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from refute.probe.orders import COLLECTING, SOURCE, Order, Setting
from refute.project import Settings
from refute.project.interpreter import Interpreter
from refute.project.sandbox import Confinement, Sandbox
from refute.project.scratch import Scratch
from refute.suite.host import Host, Listener
from refute.suite.messages import Answer, Ending

# These would make a trial slower, or tie it to a run of pytest that started Refute.
_UNSET = ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTEST_CURRENT_TEST", "PYTEST_XDIST_")


@dataclass(frozen=True, kw_only=True)
class Rig:
    """All that the workers of one command have in common."""

    project: Path
    interpreter: Interpreter
    confinement: Confinement
    settings: Settings
    import_roots: Sequence[Path]
    """Folders to import from before any other, relative to the project."""
    seed: int


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """What the baseline found out about how to run the suite."""

    tests: Sequence[str] = ()
    seconds: Sequence[float] = ()
    """What each test may take."""
    fuses: Sequence[tuple[float, int]] = ()
    """When to start counting each test's steps, and how many it may take."""
    overhead: float = 0
    """What collecting may take, and finishing."""
    before_sources: str | None = None
    """The last point at which pytest can be forked and has loaded no source."""
    forks_after_collection: bool = False
    chancy: Sequence[int] = ()
    libraries: Sequence[str] = ()
    """The modules of the standard library that the suite loads."""
    is_straight: bool = False
    """The tests run just as they are collected, so the first need not wait for the last."""
    pause_after: int = 1
    """The bugs in one file after which a pause before it is likely to repay its control runs."""
    expressions: Sequence[tuple[str, int]] = ()
    """The regular expressions that the suite compiles."""


class Rewrite(NamedTuple):
    path: str
    data: bytes
    original: bytes


class Worker:
    """After every run, the scratch copy is as it was made."""

    def __init__(self, rig: Rig, root: Path, check: Callable[[], None]) -> None:
        self._rig = rig
        self.check = check
        self.scratch = Scratch(rig.project, root, check)
        self.sandbox = Sandbox(self.scratch, rig.confinement)
        python, environment = rig.interpreter.executable, self.environment()
        # One stays paused after collecting the original code, the other before loading any.
        self._warm, self._fresh = (
            Host(self.sandbox, python, environment, root / f"{name}.log", check)
            for name in ("warm", "fresh")
        )
        self._schedule: Schedule | None = None
        self._is_untidy = False
        self._edited: object = None
        self._streak = 0
        self._unpausable: set[str] = set()
        self._proven = COLLECTING
        """The tests up to this one can pass in a fork of the present pause before a source."""
        self.follow(Schedule())

    def follow(self, schedule: Schedule) -> None:
        if schedule is self._schedule:
            return
        self._schedule = self.schedule = schedule
        rig, sandbox = self._rig, self.sandbox
        writable = [self.scratch.root, *rig.confinement.writable]
        setting = Setting(
            project=str(sandbox.project),
            folders=list(map(str, sandbox.folders)),
            foreign=list(map(str, sandbox.foreign)),
            confine_to=None if rig.confinement.bubblewrap else list(map(str, writable)),
            allow_network=rig.confinement.allow_network,
            memory=rig.settings.memory_limit * 2**20,
            seed=rig.seed,
            tests=list(schedule.tests),
            seconds=list(schedule.seconds),
            fuses=list(schedule.fuses),
            chancy=list(schedule.chancy),
        )
        self._warm.configure(setting)
        self._fresh.configure(setting)

    def compile(self, old: str, new: str) -> Answer:
        return self._warm.compile(old, new)

    def run_from_start(
        self, order: Order, rewrites: Sequence[Rewrite] = (), listener: Listener | None = None
    ) -> Answer:
        """Import pytest and the project, collect and run, all in one new process."""
        while self._fresh.points:
            self._fresh.pop()
        return self._run(self._fresh, order, rewrites, listener)

    def run_collected(self, order: Order, rewrites: Sequence[Rewrite] = ()) -> Answer:
        """Run in a fork of a process that has collected the original code."""
        if not self._collect(order.aside):
            return Answer(Ending.REFUSED)
        return self._run(self._warm, order, rewrites)

    def run_turn(self, order: Order) -> Answer:
        """The same in a fork that lasts, which tells if it has changed a file. None is edited."""
        if not self._collect(order.aside):
            return Answer(Ending.REFUSED)
        answer, self._is_untidy = self._warm.order(order), True
        if answer.trail or not (answer.passed or answer.cleared):
            self._tidy()
        return answer

    def run_fresh(self, order: Order, rewrites: Sequence[Rewrite] = ()) -> Answer:
        """Import the project, collect and run, in a fork of a process that has loaded pytest."""
        host, point = self._fresh, self.schedule.before_sources
        if point and not host.points and not self._run(host, self._pause(point)).forkable:
            host.pop()
        is_usual = order.direct and not (order.until or order.watch) and order.reseed is None
        if is_usual and self.schedule.is_straight:
            answer = self._import(replace(order, lazy=True), rewrites)
            if answer.ending is not Ending.REFUSED:
                return answer
        elif is_usual:
            return self._import(order, rewrites)
        self._step_back()
        return self._run(host, order, rewrites)

    @contextlib.contextmanager
    def collecting_once(
        self, rewrites: Sequence[Rewrite], aside: list[str]
    ) -> Iterator[Callable[[Order], Answer]]:
        """Gives what `run_fresh` would for each order, but from one collection if it can."""
        host, overhead = self._fresh, self.schedule.overhead
        paused = Answer(Ending.REFUSED)
        if self.schedule.forks_after_collection:
            paused = self.run_fresh(Order(overhead, until="tests", aside=aside), rewrites)
        if paused.ending is Ending.PAUSED and not paused.forkable:
            host.pop()

        def run(order: Order) -> Answer:
            if paused.objects:
                return paused
            if host.points[-1:] == ["tests"]:
                return self._run(host, order, rewrites)
            return self.run_fresh(order, rewrites)

        yield run
        if host.points[-1:] == ["tests"]:
            host.pop()

    def output(self) -> str:
        return self._fresh.output()

    def close(self) -> None:
        self._warm.close()
        self._fresh.close()

    def _pause(self, point: str) -> Order:
        schedule = self.schedule
        libraries, expressions = list(schedule.libraries), list(schedule.expressions)
        return Order(schedule.overhead, until=point, libraries=libraries, expressions=expressions)

    def _collect(self, aside: list[str]) -> bool:
        """Whether there is a process that has collected the original code, and can fork."""
        if self.schedule.forks_after_collection and not self._warm.points:
            paused = self._run(self._warm, replace(self._pause("tests"), aside=aside))
            if not paused.forkable:
                self._warm.pop()
        return bool(self._warm.points)

    def _import(self, order: Order, rewrites: Sequence[Rewrite]) -> Answer:
        """After the first few bugs in a file, start where the file is about to be loaded."""
        host, path = self._fresh, rewrites[0].path if len(rewrites) == 1 else None
        last, self._edited = self._edited, (path, order.aside)
        self._streak = self._streak + 1 if last == self._edited else 0
        is_due = self._streak == self.schedule.pause_after and path not in self._unpausable
        if not self._streak:
            self._step_back()
        elif is_due and path and host.points:
            self._proven = COLLECTING - 1
            if not self._run(host, replace(order, until=SOURCE, edited=path)).forkable:
                self._unpausable.add(path)
                self._step_back()
        answer = self._run(host, order, rewrites)
        if (
            path
            and host.points[-1:] == [SOURCE]
            and not self._is_no_fault_of_the_pause(order, answer)
        ):
            self._unpausable.add(path)
            self._step_back()
            return self._run(host, order, rewrites)
        return answer

    def _is_no_fault_of_the_pause(self, order: Order, answer: Answer) -> bool:
        """A test that fails must be known to pass from this pause, if need be on the original."""
        names, aside = self.schedule.tests, set(order.aside)
        last = answer.test if answer.test >= COLLECTING else len(names)
        if answer.objects and last > self._proven:
            tests = range(len(names)) if order.tests is None else order.tests
            upto = [test for test in tests if test <= last and names[test] not in aside]
            if not self._run(self._fresh, replace(order, tests=upto, insist=False)).passed:
                return False
        if order.tests is None and (answer.objects or answer.passed):
            self._proven = max(self._proven, last)
        return True

    def _step_back(self) -> None:
        if self._fresh.points[-1:] == [SOURCE]:
            self._fresh.pop()
            self._streak = 0

    def _tidy(self) -> None:
        self.scratch.restore()
        self._is_untidy = False

    def _run(
        self,
        host: Host,
        order: Order,
        rewrites: Sequence[Rewrite] = (),
        listener: Listener | None = None,
    ) -> Answer:
        if self._is_untidy:
            self._tidy()
        for rewrite in rewrites:
            self.scratch.write(rewrite.path, rewrite.data, original=rewrite.original)
        if len(rewrites) == 1:
            order = replace(order, edited=rewrites[0].path)
        answer = host.order(order, listener)
        self.scratch.restore()
        return answer

    def environment(self) -> dict[str, str]:
        rig = self._rig
        environment = {k: v for k, v in os.environ.items() if not k.startswith(_UNSET)}
        given = [
            Path(p).absolute() for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p
        ]
        path = [self.sandbox.project / root for root in rig.import_roots]
        for entry in given:
            inside = entry.is_relative_to(rig.project)
            path.append(self.sandbox.project / entry.relative_to(rig.project) if inside else entry)
        environment.pop("PYTHONPATH", None)
        if path:
            environment["PYTHONPATH"] = os.pathsep.join(map(str, path))
        if not environment.get("PYTHONHASHSEED", "").isdigit():
            environment["PYTHONHASHSEED"] = str(rig.seed % 2**32)
        environment["PYTHONUSERBASE"] = rig.interpreter.user_base  # The home folder is another.
        if (
            not rig.interpreter.compiled
        ):  # The packages are read-only, so each import would compile.
            environment["PYTHONPYCACHEPREFIX"] = str(self.scratch.root / "bytecode")
        environment["REFUTE_WORKER"] = self.scratch.root.name
        return environment

"""One run of pytest, which can pause at each of `POINTS`, and tells how it ended."""

from __future__ import annotations

import atexit
import contextlib
import gc
import hashlib
import json
import linecache
import os
import random
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from . import forkability, options, roster, shortcuts
from .bundles import Bundler
from .census import Census, Witness, Wrapper, outermost
from .delays import Delayer, Lineage, Strayed
from .direct import Case, Direct, item_of
from .effort import Fuse
from .failures import gist, is_failure
from .files import Files
from .forks import Origin, quitting
from .loop import Loop, Rerun, tear_down
from .orders import COLLECTING, FINISHING, SOURCE, UNKNOWN_TEST, Setting
from .state import State
from .swap import LiveCode
from .threshold import Threshold
from .turns import Turns

if TYPE_CHECKING:
    from .contrast.recorder import Recorder

OLDEST_PYTEST = 7
QUICK_SECONDS = 0.5
"""A test that took longer to fail has probably waited for something, and would do so again."""
_exit, _clock = os._exit, time.clock_gettime  # Tests mock the first, and freeze the other clocks.

_NOTHING = contextlib.nullcontext()


def run(setting: Setting, origin: Origin) -> int:
    if int(pytest.__version__.partition(".")[0]) < OLDEST_PYTEST:
        sys.exit(f"this is pytest {pytest.__version__}; the oldest supported is {OLDEST_PYTEST}")
    sys.argv[:] = [str(Path(pytest.__file__).with_name("__main__.py"))]
    session = Session(setting, origin)
    session.reach("start")
    return session.finish(int(pytest.main([], plugins=session.plugins())))


class Session:
    """A pytest plugin."""

    def __init__(self, setting: Setting, origin: Origin) -> None:
        self._setting = setting
        self._origin = origin
        marks = origin.order.marks
        self._witness = Witness(marks, setting) if marks else None
        self._census = Census() if origin.order.census else None
        self._lineage = Lineage() if marks else None
        is_plain = origin.order.plain
        self._fuse = None if is_plain else Fuse(setting, lambda: origin.pulse, self._give_up)
        self._recorder: Recorder | None = None
        self._files = Files(setting)  # The edit, if there is one, is on disk by now.
        self._harmless = forkability.open_files()
        self._obstacle = ""
        self._threshold: Threshold | None = None
        self._config: pytest.Config | None = None
        self._state: State | None = None
        self._live: LiveCode | None = None
        self._numbers: dict[pytest.Item, int] = {}
        self._failure: pytest.TestReport | None = None
        self._test_files: set[str] = set()
        self._watched: set[int] = set()
        self._trail = ""
        self._watching = False
        self._ran = self._expected = 0
        self._direct: Direct | None = None
        self._bundler: Bundler | None = None
        self._delayer: Delayer | None = None
        self._tests: Iterable[Any] = ()
        self._item: Callable[[int], Any] = lambda test: None
        self._following: Any = None
        self._idle: object = None
        """A fork copies each page on which it frees an object, so it holds on to these."""
        self._rerun: Rerun | None = None
        self._is_rerunning = False
        self._name, self._started = "", (0.0, 0.0)

    def plugins(self) -> list[object]:
        """A later one wraps an earlier, so what the session does is neither timed nor metered."""
        loop = Loop(self._own_tests, self._run_test)
        return [*filter(None, (self._witness, self._census, self._lineage, self, loop))]

    def reach(self, point: str) -> None:
        """Pause here if that was the order. It is then a fork that returns, with a new order."""
        origin = self._origin
        if self._witness:
            facts = {**self._witness.survey.take(), "libraries": shortcuts.loaded_libraries()}
            self._tell("point", name=point, obstacle=self._find_obstacle(), **facts)
        if origin.order.until == point:
            self._pause(point)
        if origin.order.until == SOURCE and not self._threshold:
            path = f"{self._setting.project}{os.sep}{origin.order.edited}"
            self._threshold = Threshold(path, lambda: self._pause(SOURCE))
        if origin.order.quest:
            from .contrast.search import search

            quest = origin.order.quest
            for found in search(quest, self._setting):
                origin.pulse.beat(COLLECTING, origin.order.seconds)
                with Path(quest.results).open("a") as file:
                    file.write(json.dumps(found) + "\n")
            self._stop("passed", message="")

    def _pause(self, point: str) -> None:
        origin = self._origin
        shortcuts.warm_up(origin.order.libraries, origin.order.expressions)
        forkable = not (self._find_obstacle() or (self._threshold and self._threshold.obstacle))
        if point == "tests" and not origin.order.edited:
            self._live, self._state = LiveCode(self._setting.project), self._watch()
        gc.freeze()  # Or the first collection in each fork would copy every page.
        origin.pulse.beat(COLLECTING, 0)
        origin.serve(forkable=forkable)
        self._files.remake_folders()
        if origin.order.edited:
            self._files.disregard(f"{self._setting.project}{os.sep}{origin.order.edited}")
        for file in shortcuts.capture_files(self._config) if self._config else ():
            file.seek(0)
            file.truncate()

    def finish(self, status: int) -> int:
        origin = self._origin
        if not origin.pulse.is_mine:
            return status
        if self._witness:
            self._tell("point", name="end", obstacle="", **self._witness.survey.take())
        ending = "passed" if status == 0 else "failed"
        if self._ran < self._expected:
            ending = "crashed"
        if status == pytest.ExitCode.INTERNAL_ERROR and not origin.order.plain:
            ending = "refused"  # A shortcut may have upset a plugin.
        result = {"ending": ending, "trail": self._trail}
        if ending != "passed":
            result["message"] = f"pytest stopped with exit status {status}"
        if ending == "crashed" and status == 0 and not origin.order.census:
            result |= quitting(origin.order)
        origin.pulse.leave(result)
        if not origin.order.plain:  # All of Python's shutdown that can hang or crash, and no more.
            threading._shutdown()  # type: ignore[attr-defined]
            atexit._run_exitfuncs()
            _exit(0)
        return status

    @outermost
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config, args: list[str]
    ) -> Wrapper:
        self._config = early_config
        options.override(early_config.known_args_namespace, args, self._setting.seed)
        self.reach("conftests")
        yield

    @outermost
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        options.settle(config.option)
        yield

    @outermost
    def pytest_collection(self, session: pytest.Session) -> Wrapper:
        if self._origin.order.census:
            session.config.option.continue_on_collection_errors = True
        elif not self._origin.order.plain:
            shortcuts.render_no_tracebacks()
            shortcuts.print_no_progress(session.config)
            shortcuts.remember_nothing(session.config)
            shortcuts.read_bytecode_whole()
        self.reach("collection")
        order, config = self._origin.order, session.config
        if order.direct or order.until == "tests":
            self._direct = Direct(config, self._witness.around if self._witness else _nothing)
        if self._direct and order.until in (None, SOURCE) and not order.census:
            self._bundler = Bundler(config, self._direct, self._setting.tests, order.aside)
            config.pluginmanager.register(self._bundler)
            if order.lazy:
                self._delayer = Delayer(session, self._collecting_late)
        yield

    @outermost
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        outcome = yield
        if outcome.excinfo or not (report := outcome.get_result()).failed:
            return
        if collector.nodeid in self._origin.order.aside:
            report.outcome, report.longrepr, report.result = "passed", None, []
        elif self._origin.order.census:
            self._tell("broken", name=collector.nodeid, message=gist(report))
        elif not (self._delayer and self._delayer.is_late):
            self._stop("failed", name=collector.nodeid, message=gist(report))

    @outermost
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        if self._origin.order.until == SOURCE:
            self._stop("refused", message="collecting does not load the source")
        if self._direct:
            self._direct.notice_marks()
        if self._delayer:
            self._tests = self._delayed(self._delayer, session)
        else:
            self._line_up(session)
        yield
        if self._direct:
            self._direct.rest()
        if self._ran == self._expected:
            self._origin.pulse.beat(FINISHING, self._origin.order.seconds)
        if marks := self._origin.order.marks:
            self._tell("loaded", **shortcuts.loaded(self._setting, marks.sources))

    def _collecting_late(self) -> contextlib.AbstractContextManager[object]:
        self._origin.pulse.beat(COLLECTING, self._origin.order.seconds)
        return self._direct.collecting() if self._direct else _NOTHING

    def _delayed(self, delayer: Delayer, session: pytest.Session) -> Iterator[Any]:
        assert self._bundler is not None
        order, known = self._origin.order, self._setting.tests
        aside, wanted = set(order.aside), None if order.tests is None else set(order.tests)
        session.testscollected = len(known)
        try:
            for number, test in delayer.tests(known, self._bundler.unpacked):
                if known[number] not in aside if wanted is None else number in wanted:
                    self._numbers[test] = number
                    self._expected += 1
                    yield test
        except Strayed:
            self._stop("refused", message="other tests were collected")

    def _line_up(self, session: pytest.Session) -> None:
        self._test_files = {str(i.path) for i in session.items if isinstance(i, pytest.Function)}
        is_straight = bool(self._lineage and self._lineage.is_straight(session))
        if self._bundler:
            session.items[:] = [*self._bundler.unpacked(session.items)]
        names = [item.nodeid for item in session.items]
        known = self._setting.tests or names
        found = dict(zip(session.items, roster.numbers(known, names), strict=True))
        self._numbers = {item: number for item, number in found.items() if number is not None}
        if len(self._numbers) == len(known) == len(names):  # Undoes a plugin's shuffle.
            session.items.sort(key=self._numbers.__getitem__)
            is_straight &= list(self._numbers) == session.items
        if self._origin.order.census:
            modules = sorted(self._test_files)
            self._tell("collected", tests=names, modules=modules, is_straight=is_straight)
        if self._direct and self._origin.order.until:
            for item in session.items:
                self._direct.admits(item)  # Once, for all the forks.
        items = session.items
        places = {self._numbers.get(item): place for place, item in enumerate(items)}
        self._item = lambda test: items[places[test]] if test in places else None
        self.reach("tests")
        if self._origin.order.prelude is not None:
            self._take_turns(session.config)
        self._prepare(session, known, places)
        self._tests, self._idle = session.items, (items, places, found, names)

    def _take_turns(self, config: pytest.Config) -> NoReturn:
        if not (self._direct and self._live and self._state):
            _exit(0)
        parts = self._direct, self._live, self._state, self._files
        turns = Turns(self._setting, self._origin, *parts, self._item)
        config.pluginmanager.unregister(self)
        config.pluginmanager.register(turns)
        turns.serve()

    def _prepare(self, session: pytest.Session, known: list[str], places: dict[Any, int]) -> None:
        order, numbers = self._origin.order, self._numbers
        if order.tests is not None:
            if not all(test in places for test in order.tests):
                self._stop("refused", message="other tests were collected")
            session.items = [session.items[n] for n in sorted({places[t] for t in order.tests})]
        elif aside := set(order.aside):
            session.items[:] = [
                item
                for item in session.items
                if (known[numbers[item]] if item in numbers else item.nodeid) not in aside
            ]
        self._expected = len(session.items)
        if order.swap:
            if not (self._live and self._live.apply(order.swap)):
                self._stop("refused", message="the code cannot be swapped")
            linecache.clearcache()
        if order.record:
            from .contrast.recorder import Recorder

            self._recorder = Recorder(order.record, self._setting)
        if order.reseed is not None:
            random.seed(order.reseed)
        self._watched = set(order.watch)
        if self._witness:
            self._witness.survey.begin_tests()
        if order.watch or self._witness:
            self._state = self._state or self._watch()
            self._files.listen()
        else:
            self._unwatched, self._state = self._state, None

    def _watch(self) -> State:
        self._files.changes(certainly=True)
        reseeded = bool(self._config and self._config.getoption("randomly_reset_seed", False))
        return State(self._setting, self._files, self._test_files, reseeded=reseeded)

    def _own_tests(self) -> Iterable[Any] | None:
        return self._tests if self._origin.order.direct or self._watched else None

    def _run_test(self, item: Any, following: Any) -> None:
        """What a watched test leaves is seen as the suite's next test would, fixtures and all."""
        direct, order, number = self._direct, self._origin.order, self._numbers.get(item)
        self._rerun, self._following, heir = None, following, following
        if number in self._watched and type(item) is not Case:
            heir = self._item(number + 1) or following
        if direct and order.direct and direct.admits(item):
            if order.insist or order.rounds:
                self._rerun = Rerun(direct, item, self._has_failed)
            self._begin(item)
            direct.run(item, heir)
            self._end(item, following)
        else:
            if direct:
                direct.rest()
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=item_of(heir))
        if heir is not following:
            tear_down(item, item_of(following))
            if self._failure:
                self._insist(number or 0, item.nodeid, self._failure)

    @outermost
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> Wrapper:
        if self._is_rerunning:
            yield
            return
        self._begin(item)
        outcome = yield
        if not outcome.excinfo:
            self._end(item, self._following if self._watched else nextitem)

    def _begin(self, item: pytest.Item) -> None:
        state, number = self._state, self._numbers.get(item, UNKNOWN_TEST)
        if state and number in self._watched and not self._watching and self._ran:
            self._changes(state)  # The bug had no part in these.
        self._watching = number in self._watched
        self._allow(number)
        self._name, self._started = item.nodeid, _now()
        if self._fuse and self._setting.fuses and number >= 0 and self._origin.order.counts:
            self._fuse.set(*self._setting.fuses[number])
        if self._recorder:
            self._recorder.start()

    def _allow(self, number: int) -> None:
        order, allowed = self._origin.order, self._setting.seconds
        seconds = allowed[number] * order.patience if allowed and number >= 0 else order.seconds
        self._origin.pulse.beat(number, seconds)

    def _end(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        order, state = self._origin.order, self._state
        number = self._numbers.get(item, UNKNOWN_TEST)
        if not self._origin.pulse.is_mine:
            return
        if self._fuse:
            self._fuse.set(0, 0)
        if self._recorder:
            self._recorder.stop(number)
        self._ran += 1
        if order.census:
            took = max(b - a for a, b in zip(self._started, _now(), strict=True))
            self._tell_of_test(item, number, took)
        elif state and self._watching:
            # Only a test that is left out, or not watched, could be misled by what is there now.
            following = self._numbers.get(nextitem) if nextitem else None
            is_gap = following != number + 1 or following not in self._watched
            is_gap = is_gap if order.checks is None else number in order.checks
            if number != order.earliest if self._failure else is_gap:
                self._origin.pulse.beat(number, order.seconds)
                if changes := self._changes(state):
                    self._trail = _chain(self._trail, f"{number} {changes}")
                    self._origin.pulse.leave({"trail": self._trail})
        if self._failure:
            self._insist(number, item.nodeid, self._failure)
        if order.rounds and self._rerun and nextitem is None:
            self._is_rerunning = True
            self._origin.pulse.beat(number, order.rounds * self._origin.pulse.read()[2])
            self._origin.pulse.leave({"ending": "passed", "stands": True})
            first = order.reseed or 0
            if not self._rerun.wavers(range(first + 1, first + order.rounds)):
                self._origin.pulse.leave({"ending": "passed", "again": order.rounds})
            _exit(0)

    def _insist(self, number: int, name: str, failure: pytest.TestReport) -> NoReturn:
        """The failure stands whatever happens next. What is seen after it only adds weight.

        A test that passes as soon as the bug is out, and fails as soon as it is back, does not
        fail for anything that the first run left behind. pytest itself has the last word.
        """
        result: dict[str, Any] = {"ending": "failed", "stands": True, "trail": self._trail}
        result |= {"name": name[:1000], "message": gist(failure)}
        pulse, order, rerun = self._origin.pulse, self._origin.order, self._rerun
        pulse.leave(result)
        with contextlib.suppress(BaseException):
            if rerun and order.insist and self._has_failed():
                self._is_rerunning = True
                pulse.beat(number, 2 * QUICK_SECONDS)
                if order.swap and self._live:
                    self._live.toggle()
                    result["cleared"] = not rerun.fails()
                    self._live.toggle()
                if result.get("cleared", True) and rerun.fails(through_pytest=True):
                    result["again"] = 1 + (number in self._setting.chancy and rerun.fails())
                    if pulse.is_mine:
                        pulse.leave(result)
        _exit(0)

    def _changes(self, state: State) -> str:
        if self._direct:
            self._direct.rest()
        return state.changes()

    def _has_failed(self) -> bool:
        failure, self._failure = self._failure, None
        return failure is not None

    def _give_up(self, steps: int) -> None:
        self._stop("spun", message=f"it ran more than its limit of {steps:,} steps")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if is_failure(report) and self._origin.pulse.is_mine and not self._origin.order.census:
            if _now()[0] - self._started[0] > QUICK_SECONDS and not self._is_rerunning:
                self._rerun = None
            if not (self._watching or self._rerun):
                self._stop("failed", name=self._name or report.nodeid, message=gist(report))
            self._failure = self._failure or report  # What it leaves shows after its teardown.

    @outermost
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        outcome = yield
        if self._state and not outcome.excinfo:
            if fixturedef.scope != "function":
                self._state.add_fixture(fixturedef, outcome.get_result())
            elif fixturedef.argname == "tmp_path":
                self._files.disregard(outcome.get_result())

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if self._state and fixturedef.scope != "function":
            self._state.fixtures.pop(fixturedef, None)

    def _tell_of_test(self, item: pytest.Item, number: int, seconds: float) -> None:
        if self._census is None:
            return
        facts = self._census.take()
        if self._witness and self._state:
            facts |= self._witness.take(item, number, writes=bool(self._changes(self._state)))
            facts["local"] = self._state.scope == str(item.path)
        self._tell("test", number=number, seconds=seconds, **facts)

    def _find_obstacle(self) -> str:
        if not self._files.only_gained_folders():
            self._obstacle = "a file has been written"
        if self._witness and self._witness.survey.knows_its_process:
            self._obstacle = "the process id has been read"
        capture = shortcuts.capture_files(self._config) if self._config else ()
        descriptors = [file.fileno() for file in capture]
        return self._obstacle or forkability.obstacle(self._harmless, descriptors)

    def _tell(self, kind: str, **facts: object) -> None:
        self._origin.channel.send({"kind": kind, **facts})

    def _stop(self, ending: str, *, message: str, name: str = "") -> NoReturn:
        result = {"ending": ending, "name": name[:1000], "message": message, "trail": self._trail}
        self._origin.pulse.leave(result)
        _exit(0)


def _nothing(phase: str) -> contextlib.AbstractContextManager[object]:
    return _NOTHING


def _now() -> tuple[float, float]:
    return _clock(time.CLOCK_MONOTONIC), _clock(time.CLOCK_PROCESS_CPUTIME_ID)


def _chain(trail: str, step: str) -> str:
    return hashlib.sha256(f"{trail} {step}".encode()).hexdigest()

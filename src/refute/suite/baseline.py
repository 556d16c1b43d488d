"""The suite on the original code: which tests can be trusted, and what each one runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from refute.evidence import BadInput, Location, Progress, Update
from refute.probe.orders import POINTS, Order
from refute.project.crew import Crew
from refute.suite.census import Census
from refute.suite.messages import Ending
from refute.suite.worker import Rig, Schedule, Worker

MAX_ROUNDS = 25
FLAKY = "it is flaky"
"""How the reason begins for which such a test is set aside."""
_NO_TESTS = "pytest stopped with exit status 5"
_SHOWN_FAILURES = 3
_SHOWN_LINES = 6

# A test counts as hung after this many times what it took on the original code, and then some.
SLOWDOWN = 8
GRACE_SECONDS = 1.5
# The same in lines run, which does not depend on the machine and so comes first.
STEP_FACTOR = 100
GRACE_STEPS = 3_000_000
_COUNT_AFTER_SECONDS = 0.05
_PAUSE_SAVES = 0.25
"""About this share of the time that a plain run spends outside its tests."""

Surveyor = Callable[[Worker, Order, Census], Census]
"""Takes a census with the sources instrumented."""


@dataclass(frozen=True, kw_only=True)
class Baseline:
    schedule: Schedule
    plain: Census
    """A run in which no test failed, once those in `aside` were left out."""
    survey: Census
    """The same with instrumented sources. A test may fail in it because of them."""
    aside: dict[str, str]
    """Each test or file that is left out, and why."""
    is_direct: bool
    """The survey passed over pytest's hooks where it could, and no test was the worse for it."""


def establish(crew: Crew[Worker], rig: Rig, surveyor: Surveyor, progress: Progress) -> Baseline:
    """Set tests aside until the rest pass, since leaving one out can make another fail."""
    aside: dict[str, str] = {}
    schedule = Schedule()
    suspects: set[str] | None = None
    is_direct = True
    for _ in range(MAX_ROUNDS):
        order = Order(rig.settings.test_timeout, aside=list(aside), census=True, plain=True)
        plain, survey = _round(crew, schedule, replace(order, direct=is_direct), surveyor, progress)
        failures = plain.failures()
        if not failures.keys() - aside.keys():
            _require_passes(plain, aside, rig)
        aligned = survey.cases if survey.tests == plain.tests else []
        passed = {plain.tests[case.number] for case in aligned if case.result == "passed"}
        for name, why in failures.items():
            aside[name] = f"{FLAKY}; in one run {why}" if name in passed else why
        unaligned = survey.tests != plain.tests and not schedule.tests
        schedule = schedule if schedule.tests else Schedule(tests=plain.tests)
        if failures or (unaligned and survey.is_complete):
            continue
        if is_direct and not (survey.answer.passed and _results(survey) == _results(plain)):
            is_direct = False
            continue
        # What fails in the survey alone is flaky, unless it does so every time.
        failing = set(survey.failures()) if survey.is_complete else set()
        if failing and suspects is None:
            suspects = failing
            continue
        if flaky_tests := (failing ^ (suspects or set())) - aside.keys():
            aside |= dict.fromkeys(flaky_tests, f"{FLAKY}: it failed in one run of several")
            suspects = failing - flaky_tests
            continue
        schedule = _schedule(plain, survey)
        return Baseline(
            schedule=schedule, plain=plain, survey=survey, aside=aside, is_direct=is_direct
        )
    raise BadInput(
        f"other tests still fail after {MAX_ROUNDS} rounds of setting failures aside",
        Location(str(rig.project)),
        hint=f"{_listing(aside)}\nMake the suite pass first.",
    )


def _round(
    crew: Crew[Worker], schedule: Schedule, order: Order, surveyor: Surveyor, progress: Progress
) -> tuple[Census, Census]:
    plain, survey = Census(), Census()

    def task(take: Callable[[Worker], Census]) -> Callable[[Worker], Census]:
        def run(worker: Worker) -> Census:
            worker.follow(schedule)
            return take(worker)

        return run

    def glance() -> None:
        total = 2 * max(len(plain.tests) - len(order.aside), len(plain.cases)) or None
        note = f"{len(order.aside)} set aside" if order.aside else ""
        progress(Update("running the baseline", len(plain.cases) + len(survey.cases), total, note))

    usual = replace(order, direct=False)
    tasks = [task(lambda w: plain.take(w, usual)), task(lambda w: surveyor(w, order, survey))]
    for _ in crew.each(tasks, glance):
        pass
    return plain, survey


def _results(census: Census) -> list[tuple[int, str]]:
    return [(case.number, case.result) for case in census.cases]


def _require_passes(plain: Census, aside: dict[str, str], rig: Rig) -> None:
    where, answer = Location(str(rig.project)), plain.answer
    output = "\n".join(plain.output.splitlines()[-_SHOWN_LINES:])
    if plain.is_complete and any(case.result == "passed" for case in plain.cases):
        if answer.passed:
            return
        hint = "Every bug would look caught. A plugin or a hook in conftest.py is the usual cause."
        raise BadInput(f"no test fails, yet {answer.message}\n{output}", where, hint=hint)
    python = f"The tests ran under {rig.interpreter.executable}; --python names another."
    if aside and not answer.hung:
        hint = "\n".join(filter(None, (_listing(aside), advice(list(aside.values())), python)))
        raise BadInput("no test passes, so no bug could be caught", where, hint=hint)
    if plain.is_complete:
        raise BadInput("every test is skipped, so no bug could be caught", where, hint=python)
    if answer.message == _NO_TESTS:
        hint = "Name the folder in which you run `pytest`."
        raise BadInput("pytest finds no tests here", where, hint=hint)
    if answer.hung:
        stage = "finish" if plain.cases else "collect the tests"
        hint = "If it needs longer, raise `test-timeout` in the settings."
        raise BadInput(f"pytest did not {stage} in time", where, hint=hint)
    cause = "the tests cannot be started" if answer.ending is Ending.LOST else answer.message
    raise BadInput(f"{cause}\n{output}".strip(), where, hint=advice([output]) or python)


def advice(failures: Sequence[str]) -> str:
    """What to try, if the failures look like the confinement's doing."""
    text = "\n".join(failures).lower()
    if "read-only file system" in text or "readonly database" in text:
        return "Tests may write only in their copy of the project. --writable PATH allows more."
    if any(s in text for s in ("unreachable", "connection refused", "name resolution")):
        return "Tests have no network. For a local service, use --allow-network and --jobs 1."
    return ""


def _listing(aside: dict[str, str]) -> str:
    lines = [f"{name}: {why}" for name, why in list(aside.items())[:_SHOWN_FAILURES]]
    more = len(aside) - len(lines)
    return "\n".join(lines + [f"and {more:,} more"] * (more > 0))


def _fuses(plain: Census, survey: Census) -> list[tuple[float, int]]:
    fuses = [(0.0, 0)] * len(plain.tests)
    wide = [case.steps for case in survey.cases if case.fixtures]
    if survey.tests == plain.tests and None not in wide:
        fixtures = sum(filter(None, wide))
        steps = {case.number: case.steps for case in survey.cases if case.result != "failed"}
        for case in plain.cases:
            if case.number >= 0 and (usual := steps.get(case.number)) is not None:
                limit = GRACE_STEPS + STEP_FACTOR * usual + fixtures
                fuses[case.number] = (_COUNT_AFTER_SECONDS + 2 * case.seconds, limit)
    return fuses


def _schedule(plain: Census, survey: Census) -> Schedule:
    took = {case.number: case.seconds for case in plain.cases}
    # Whichever test comes first pays for a wide fixture, and in a trial that may be any of them.
    grace = GRACE_SECONDS + 2 * max(case.fixtures for case in plain.cases)
    schedule = Schedule(
        tests=plain.tests,
        seconds=[grace + SLOWDOWN * took.get(number, 0) for number in range(len(plain.tests))],
        fuses=_fuses(plain, survey),
        overhead=2 * GRACE_SECONDS + SLOWDOWN * plain.overhead,
        chancy=[case.number for case in survey.cases if case.chancy],
        expressions=survey.loaded.expressions,
    )
    for name in POINTS[:-1]:
        point = survey.points.get(name)
        if point is None or point.sites or point.shared or point.read:
            break
        if not point.obstacle:
            schedule = replace(schedule, before_sources=name)
    collected = survey.points.get("tests")
    if collected is None:
        return schedule
    return replace(
        schedule,
        forks_after_collection=not collected.obstacle,
        libraries=_preloadable(survey),
        pause_after=1 + int(sum(took.values()) / max(plain.overhead * _PAUSE_SAVES, 0.01)),
        is_straight=survey.is_straight and not survey.loaded.lists_tests,
    )


def _preloadable(survey: Census) -> Sequence[str]:
    """The standard modules that the suite loads, or that collecting does, if no one could tell."""
    loaded, points = survey.loaded, survey.points
    telltales = set(loaded.telltales).difference(points["conftests"].libraries)
    choices = [] if loaded.lists_modules else [loaded.libraries, points["tests"].libraries]
    return next((names for names in choices if names and telltales.isdisjoint(names)), ())

"""What the probe tells Refute."""

from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct

from refute.probe.orders import COLLECTING


class Ending(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    CRASHED = "crashed"  # the process ended before pytest did
    SPUN = "spun"  # out of processor time
    STALLED = "stalled"  # out of time while waiting
    REFUSED = "refused"  # a shortcut could not be taken, so nothing ran
    LOST = "lost"  # the probe itself went away
    PAUSED = "paused"
    WARNED = "warned"  # it compiles, with a new warning


class Answer(Struct, frozen=True, tag_field="kind", tag="answer"):
    """How an order ended."""

    ending: Ending
    depth: int = 0
    """How many forks lie between the speaker and the probe's first process."""
    test: int = COLLECTING
    """The number of the last test that started."""
    name: str = ""
    message: str = ""
    trail: str = ""
    """A digest of what the watched tests left changed; empty if nothing."""
    forkable: bool = False
    again: int = 0
    """How many more times the last test was run in the same process, with the same result."""
    cleared: bool = False
    """Between those runs, it passed with the bug taken out."""
    asleep: bool = False
    """It stalled of its own accord, and not for want of a core or a disk."""
    traced: bool = False
    """The last test was slowed down by having its steps counted."""
    unfit: bool = False
    """No fork can last after that prelude."""

    @property
    def passed(self) -> bool:
        return self.ending is Ending.PASSED

    @property
    def hung(self) -> bool:
        return self.ending in (Ending.SPUN, Ending.STALLED)

    @property
    def is_out_of_steps(self) -> bool:
        return self.ending is Ending.SPUN and bool(self.message)

    @property
    def objects(self) -> bool:
        """Whether the tests ran, and all was not well."""
        return self.hung or self.ending in (Ending.FAILED, Ending.CRASHED)


class Traces(Struct, frozen=True, kw_only=True):
    """What a survey saw since its last message."""

    sites: tuple[int, ...] = ()
    shared: tuple[int, ...] = ()
    """Sites that ran on behalf of no one test."""
    read: tuple[str, ...] = ()
    """Sources that were read as text."""


class Point(Traces, frozen=True, tag_field="kind", tag="point"):
    name: str
    obstacle: str
    """Why the process could not be forked here, if it could not."""
    libraries: tuple[str, ...] = ()
    """The modules of the standard library that are loaded."""


class Case(Traces, frozen=True, tag_field="kind", tag="test"):
    number: int
    result: str
    """"passed", "failed" or "skipped"."""
    seconds: float
    fixtures: float
    """The part of `seconds` that went into fixtures which outlive the test."""
    message: str = ""
    writes: bool = False
    """Whether it left something changed that a later test could see."""
    local: bool = False
    """Whether only a test in the same file could."""
    makers: tuple[tuple[int, bool], ...] = ()
    """If it writes, the earlier tests whose wide fixtures are alive, each with its `local`."""
    roves: bool = False
    """Whether it makes up its inputs, so that another run may reach other code."""
    chancy: bool = False
    """Whether it reads the clock or randomness, or may."""
    contained: bool = False
    """Whether all that it could leave behind, or depend on, is where a survey can see it."""
    steps: int | None = None
    """The lines of the project that it ran, unless they were too many to count."""


class Collected(Struct, frozen=True, tag_field="kind", tag="collected"):
    tests: list[str]
    modules: list[str]
    is_straight: bool = False
    """Whether they run in the order in which they were collected, and no plugin has a say."""


class Broken(Struct, frozen=True, tag_field="kind", tag="broken"):
    """A file or a class whose tests could not be collected."""

    name: str
    message: str


class Loaded(Struct, frozen=True, tag_field="kind", tag="loaded"):
    files: dict[str, str]
    """The file of each module."""
    expressions: tuple[tuple[str, int], ...] = ()
    """The regular expressions that have been compiled, with their flags."""
    libraries: tuple[str, ...] = ()
    """The modules of the standard library that are loaded."""
    telltales: tuple[str, ...] = ()
    """Those of them that the project names through their packages, but may not have imported."""
    lists_modules: bool = False
    """Whether the project may look at which modules are loaded."""
    lists_tests: bool = False
    """Whether a fixture or a test may read pytest's list of all the tests."""


Event: TypeAlias = Point | Case | Collected | Broken | Loaded

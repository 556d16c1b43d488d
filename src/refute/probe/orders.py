"""What Refute tells the probe. Each record travels as one line of JSON."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

POINTS = ("start", "conftests", "collection", "tests")
"""Where a pytest run can pause and serve as the origin of forks, each just before its namesake."""

SOURCE = "source"
"""One more such point: just before the source that the order calls `edited` is loaded."""

COLLECTING, FINISHING, UNKNOWN_TEST = -1, -2, -3
"""These stand for a test's number where there is none."""


@dataclass(frozen=True)
class Setting:
    """The first message: where the probe is. Paths are as the probe sees them."""

    project: str
    folders: list[str]
    """All that tests can write and that is put back after each run."""
    foreign: list[str]
    """What lies within `folders` without being part of them, such as a virtual environment."""
    confine_to: list[str] | None
    """Without a real sandbox, the only places that may be written."""
    allow_network: bool
    memory: int
    seed: int
    tests: list[str] = field(default_factory=list)
    """The ids of the baseline's tests. A test's number is its place here."""
    seconds: list[float] = field(default_factory=list)
    """What each may take before it counts as hung."""
    fuses: list[tuple[float, int]] = field(default_factory=list)
    """For each, when to start counting its steps, and how many it may take. 0 is for no limit."""
    chancy: list[int] = field(default_factory=list)
    """The tests that read the clock or randomness."""

    def owns(self, path: str) -> bool:
        """Whether this file is the project's, and not of an environment that is kept in it."""
        project = self.project + os.sep
        kept = (folder + os.sep for folder in self.foreign if folder.startswith(project))
        return path.startswith(project) and not path.startswith(tuple(kept))


@dataclass(frozen=True)
class Swap:
    """An excerpt of a file, before and after an edit that begins on `line`."""

    path: str
    line: int
    old: str
    new: str


@dataclass(frozen=True)
class Marks:
    """The file in which instrumented sources set their bytes, and those sources."""

    path: str
    sources: list[str]


@dataclass(frozen=True)
class Quest:
    """Look for an input on which each of some bugs differs from the original, which is on disk."""

    results: str
    """The file that gets a line of JSON for each."""
    targets: list[dict[str, Any]]
    """A bug's `path` and that file's `text`; its `swap`, if it needs no import; `hints`, the
    constants near it; and the place of its `starts`."""
    starts: list[list[list[dict[str, Any]]]]
    """Sets of scripts, from the calls that tests made."""
    pools: dict[str, list[str]]
    """What tests pass for each parameter."""
    import_path: list[str]
    inputs: int
    seconds: float


@dataclass(frozen=True)
class Order:
    """Fork, and let the child carry on from where its parent is paused."""

    seconds: float
    """The time allowed for collection, for finishing, and for a test that has no number."""
    until: str | None = None
    """Pause again at this point, instead of running to the end."""
    edited: str | None = None
    """The source that holds a bug on disk."""
    tests: list[int] | None = None
    """None means all."""
    aside: list[str] = field(default_factory=list)
    """Tests and collectors to leave out."""
    watch: list[int] = field(default_factory=list)
    """The tests whose lasting changes make up the run's `trail`."""
    checks: list[int] | None = None
    """Look for those changes after these tests, in place of wherever a test is left out."""
    earliest: int | None = None
    """The first test to run the bug. Nothing could hide its failure, so that needs no trail."""
    swap: Swap | None = None
    marks: Marks | None = None
    record: Marks | None = None
    """Write down the calls that tests make into these sources."""
    quest: Quest | None = None
    """Run no test, but this."""
    reseed: int | None = None
    """Another seed for `random`, from the first test on."""
    census: bool = False
    """Report on every test and go on after failures, instead of stopping at the first."""
    plain: bool = False
    """Take no shortcut inside pytest."""
    direct: bool = False
    """Pass over pytest's hooks for the tests that need none."""
    lazy: bool = False
    """With `direct`: make each test's item only when it is needed."""
    prelude: list[int] | None = None
    """With `direct`: take a turn in the fork that lasts, and that has first run these tests."""
    insist: bool = False
    """With `direct`: run a test that fails again in the same process, with and without the swap."""
    rounds: int = 0
    """With `direct`: run the last test this many times, each with the next seed."""
    libraries: list[str] = field(default_factory=list)
    """Modules of the standard library to import before pausing."""
    expressions: list[tuple[str, int]] = field(default_factory=list)
    """Regular expressions, with their flags, to compile before pausing."""
    counts: bool = True
    """Count the steps of a test that is late."""
    patience: float = 1
    """Multiplies the time allowed for each test."""

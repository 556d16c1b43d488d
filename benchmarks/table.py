"""Every speed target, measured beside its peer in one run. Run it on an idle machine.

    python benchmarks/table.py SETTINGS.toml [--only checking|scale|rules|mutation ...]

    [checking]                        # paths are relative to the settings
    tlc = "java -XX:+UseParallelGC -cp tla2tools.jar tlc2.TLC"
    include = ["library"]
    models = ["specs/Large.tla", "specs/Other.tla:Wide.cfg"]
    safety = ["specs/Large.tla"]      # also run with one worker
    small = "specs/Small.tla"

    [[project]]                       # as in mutation.py

It prints the figures of each part, and then the targets. It stops if two sides disagree on an
answer, and exits with 1 if a target is missed.
"""

import argparse
import statistics
import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import checking
import checking_scale
import rules
from timing import median, print_heading, print_row

JOBS = 2
REPEATS = 5
"""Of each run with one worker and with two, turn about."""
GROWTH = 1.25
"""How much more each unit of work may cost at ten times the size, for noise and for caches."""


class Target(NamedTuple):
    work: str
    target: str
    measured: str
    is_met: bool


def at_least(work: str, least: float, ratios: Mapping[str, float]) -> Target:
    told = ", ".join(f"{name} {ratio:.2f}×".strip() for name, ratio in ratios.items())
    return Target(work, f"{least:g}× or more", told, min(ratios.values()) >= least)


def at_most(work: str, most: float, ratios: Mapping[str, float]) -> Target:
    told = ", ".join(f"{name} {ratio:.2f}".strip() for name, ratio in ratios.items())
    return Target(work, f"{most:g} or less", told, max(ratios.values()) <= most)


def model_checking(path: Path) -> Iterator[Target]:
    settings = tomllib.loads(path.read_text(encoding="utf-8"))["checking"]
    include = [path.parent / folder for folder in settings.get("include", ())]

    def model(text: str) -> checking.Model:
        return checking.Model.named(text, path.parent, include)

    runs = [*((model(text), 1) for text in settings["models"]), (model(settings["small"]), 9)]
    *large, small = checking.print_table(runs, settings["tlc"], JOBS)
    speeds = {row.model.config.stem: row.speed for row in large}
    shares = {row.model.config.stem: row.ours.megabytes / row.theirs.megabytes for row in large}
    slowest, largest = min(speeds, key=speeds.__getitem__), max(shares, key=shares.__getitem__)
    mean = statistics.geometric_mean(speeds.values())
    yield at_least("Speed against TLC, as a geometric mean", 10, {"": mean})
    yield at_least("The same, at the worst", 3, {slowest: speeds[slowest]})
    yield at_most("Peak memory over TLC's, at the worst", 0.2, {largest: shares[largest]})
    yield at_most("A small model's time over TLC's", 0.25, {"": 1 / small.speed})
    print_heading("Model", "One worker", "Two", "Gain")
    gains = {}
    for safety in map(model, settings["safety"]):
        pairs = [[checking.run_refute(safety, jobs) for jobs in (1, JOBS)] for _ in range(REPEATS)]
        one, two = map(median, zip(*pairs, strict=True))
        if (one.status, checking.states_in(one)) != (two.status, checking.states_in(two)):
            sys.exit(f"{safety.config}: one worker and two disagree")
        gain = gains[safety.config.stem] = one.seconds / two.seconds
        print_row(
            safety.config.stem, f"{one.seconds:.2f} s", f"{two.seconds:.2f} s", f"{gain:.2f}×"
        )
    yield at_least("Two cores against one", 1.7, gains)


def scale(_: Path) -> Iterator[Target]:
    for name, growth in checking_scale.print_table(JOBS).items():
        work = f"{name} at {growth.states:,} states: cost of a state over that at a tenth"
        yield at_most(work, GROWTH, {"time": growth.time, "memory": growth.memory})


def rule_programs(_: Path) -> Iterator[Target]:
    ratios = rules.print_table(rules.BENCHMARKS)
    yield at_least("Rules against the faster of clingo and DuckDB", 1, ratios)


def mutation_testing(path: Path) -> Iterator[Target]:
    # These load Refute, which would count in the memory of every process that is started later.
    import mutation
    import mutation_scale

    projects = mutation.read_settings(path)
    headings = ("Refute's bugs", "a second", "Peer", "Its bugs", "a second", "Speed")
    print_heading("Project", *headings, "Without inputs", "Same bugs")
    ratios: dict[str, dict[str, float]] = {}
    for project in projects:
        [row] = mutation.compare([project], JOBS)
        if row.wrong:
            sys.exit(
                f"{row.project}: {row.wrong} verdicts differ from the peer's and a plain run's"
            )
        ours = (row.bugs, f"{row.bugs / row.seconds:.1f}")
        theirs = (row.peer, row.peer_bugs, f"{row.peer_bugs / row.peer_seconds:.1f}")
        same = f"{row.shared - row.peer_wrong} of {row.shared} agree"
        print_row(row.project, *ours, *theirs, f"{row.ratio:.1f}×", f"{row.bare_ratio:.1f}×", same)
        ratios.setdefault(row.peer, {})[row.project] = row.ratio
    for peer, found in ratios.items():
        yield at_least(f"Bugs a second against {peer}", 5 if peer == "mutmut" else 3, found)
    print_heading("Lines", "Tests", "Bugs", "Time", "Memory")
    small, large = rows = mutation_scale.measure([10_000, 100_000], projects[0].python, jobs=JOBS)
    for size in rows:
        counts = (f"{count:,}" for count in (size.lines, size.tests, size.bugs))
        print_row(*counts, f"{size.seconds:.1f} s", f"{size.megabytes:,.0f} MB")
    times = large.lines / small.lines
    costs = {"time": large.seconds / small.seconds, "memory": large.megabytes / small.megabytes}
    work = f"Mutation at {large.lines:,} lines: cost of a line over that at a tenth"
    yield at_most(work, GROWTH, {name: cost / times for name, cost in costs.items()})


PARTS: dict[str, Callable[[Path], Iterator[Target]]] = {
    "checking": model_checking,
    "scale": scale,
    "rules": rule_programs,
    "mutation": mutation_testing,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("settings", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    parts = (part for name, part in PARTS.items() if name in options.only)
    targets = [target for part in parts for target in part(options.settings)]
    print_heading("Work", "Target", "Measured", "Met")
    for work, target, measured, is_met in targets:
        print_row(work, target, measured, "yes" if is_met else "**missed**")
    return 0 if all(target.is_met for target in targets) else 1


if __name__ == "__main__":
    sys.exit(main())

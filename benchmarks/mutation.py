"""Planted bugs run a second: `refute mutate` beside mutmut or StrykerJS, on the same cores.

    python benchmarks/mutation.py SETTINGS.toml [--only NAME] [--audit N]

    [[project]]
    path = "library"                  # relative to the settings
    peer = "mutmut"
    command = "/env/bin/mutmut"
    python = "/env/bin/python"        # with pytest, and all that the tests need

    [[project]]
    path = "package"                  # with its node_modules
    peer = "stryker"
    command = "/peers/node_modules/.bin/stryker"
    tests = "node_modules/.bin/ava"
    options = { testRunner = "command", commandRunner.command = "node_modules/.bin/ava" }

Each tool gets a new copy of the project, and is timed as a whole process with its defaults, which
for Refute include the search for inputs. Refute is also timed without that search, which no peer
has. A bug counts if it is valid and a test reaches it. Where both tools plant the same bug and
their verdicts differ, a plain run of the suite says which is wrong.
"""

import argparse
import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from refute.mutate.sources import find_sources

# mutmut records pytest's exit status for each bug, or one of these if it ran no test.
MUTMUT_NOT_RUN = (None, 5, 33, 34, 37)
MUTMUT_NAME = re.compile(r"x(?:_|ǁ(?P<owner>\w+?)ǁ)(?P<name>\w+)__mutmut_\d+")
NOTICED = {"Killed": True, "Timeout": True, "Survived": False}
PLAIN_SECONDS = 120
_ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


@dataclass(frozen=True)
class Project:
    path: str
    peer: Literal["mutmut", "stryker"]
    command: str
    """Starts the peer."""
    python: str = sys.executable
    tests: str = "npm test"
    """Runs a JavaScript suite plainly."""
    options: dict[str, Any] = field(default_factory=dict)
    """For Stryker's settings file."""


class Row(NamedTuple):
    project: str
    peer: str
    bugs: int
    seconds: float
    bare_seconds: float
    """Without the search for inputs."""
    peer_bugs: int
    peer_seconds: float
    shared: int
    """The bugs that both tools ran."""
    wrong: int
    """Those of them on which Refute differs from both the peer and a plain run."""
    peer_wrong: int
    survivors: int
    with_input: int

    @property
    def ratio(self) -> float:
        return (self.bugs / self.seconds) / (self.peer_bugs / self.peer_seconds)

    @property
    def bare_ratio(self) -> float:
        return self.ratio * self.seconds / self.bare_seconds


class _Bug(NamedTuple):
    path: str
    text: str
    """The whole file, with the bug."""
    is_noticed: bool


def read_settings(path: Path) -> list[Project]:
    tables = tomllib.loads(path.read_text(encoding="utf-8"))["project"]
    placed = [{**table, "path": str(path.resolve().parent / table["path"])} for table in tables]
    return msgspec.convert(placed, list[Project])


def compare(projects: Sequence[Project], jobs: int = 2) -> list[Row]:
    """Raises `RuntimeError` if either tool runs no bug."""
    return [_compare(project, jobs) for project in projects]


def audit(project: Project, size: str, jobs: int = 2) -> Mapping[str, int]:
    """How many of Refute's verdicts the slow way agrees with. `size` is a number, or "all"."""
    with tempfile.TemporaryDirectory() as folder:
        copy = _copy(project, Path(folder, "ours"))
        report, _ = _run_refute(project, copy, jobs, "--no-inputs", "--audit", size)
    tally: dict[str, int] = report["tallies"]["audit"]
    return tally


def _compare(project: Project, jobs: int) -> Row:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        export, copy = folder / "ours.json", _copy(project, folder / "ours")
        report, seconds = _run_refute(project, copy, jobs, "--export", str(export))
        ours, sources = list(_exported(export)), list(find_sources(copy, (), ()))
        run = _run_mutmut if project.peer == "mutmut" else _run_stryker
        theirs, peer_seconds = run(project, _copy(project, folder / "peer"), sources, jobs)
        bare_seconds = seconds
        if any(source.endswith(".py") for source in sources):
            _, bare_seconds = _run_refute(
                project, _copy(project, folder / "bare"), jobs, "--no-inputs"
            )
        said = dict(theirs)
        shared = [(bug, said[key]) for bug in ours if (key := _identity(copy, bug)) in said]
        disputed = [bug for bug, is_noticed in shared if bug.is_noticed != is_noticed]
        wrong = sum(
            bug.is_noticed != _fails_plainly(project, folder / str(number), bug)
            for number, bug in enumerate(disputed)
        )
    return Row(
        project=Path(project.path).name,
        peer=project.peer,
        bugs=len(ours),
        seconds=seconds,
        bare_seconds=bare_seconds,
        peer_bugs=len(theirs),
        peer_seconds=peer_seconds,
        shared=len(shared),
        wrong=wrong,
        peer_wrong=len(disputed) - wrong,
        survivors=report["tallies"]["mutants"]["survived"],
        with_input=report["stats"].get("with_input", 0),
    )


def _copy(project: Project, copy: Path) -> Path:
    left_out = shutil.ignore_patterns("node_modules", ".refute", "__pycache__", ".pytest_cache")
    shutil.copytree(project.path, copy, ignore=left_out)
    if (packages := Path(project.path, "node_modules")).exists():
        (copy / packages.name).symlink_to(packages.resolve())
    return copy


def _timed(command: Sequence[str], folder: Path) -> tuple[subprocess.CompletedProcess[str], float]:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=_ENVIRONMENT, capture_output=True, text=True)
    return done, time.perf_counter() - started


def _failure(done: subprocess.CompletedProcess[str]) -> RuntimeError:
    output = (done.stdout + done.stderr)[-2000:]
    return RuntimeError(f"`{shlex.join(done.args)}` ran no bug:\n{output}")


def _run_refute(project: Project, copy: Path, jobs: int, *more: str) -> tuple[Any, float]:
    command = [sys.executable, "-m", "refute", "mutate", "--format", "json", "--no-cache"]
    done, seconds = _timed([*command, "--python", project.python, f"--jobs={jobs}", *more], copy)
    if done.returncode not in (0, 1, 4):
        raise _failure(done)
    return json.loads(done.stdout), seconds


def _run_mutmut(
    project: Project, copy: Path, sources: Sequence[str], jobs: int
) -> tuple[list[tuple[object, bool]], float]:
    tops = sorted({Path(source).parts[0] for source in sources})
    others = sorted(path.name for path in copy.iterdir() if path.name not in tops)
    with (copy / "pyproject.toml").open("a", encoding="utf-8") as settings:
        settings.write(f"\n[tool.mutmut]\nsource_paths = {json.dumps(tops)}\n")
        settings.write(f"also_copy = {json.dumps(others)}\n")
    done, seconds = _timed([*shlex.split(project.command), "run", f"--max-children={jobs}"], copy)
    found: list[tuple[object, bool]] = []
    for record in copy.glob("mutants/**/*.py.meta"):
        source = record.with_suffix("")
        path = source.relative_to(copy / "mutants").as_posix()
        versions = {f.name: f for _, f in _functions(source.read_text(encoding="utf-8"))}
        for key, status in json.loads(record.read_text())["exit_code_by_key"].items():
            name = MUTMUT_NAME.fullmatch(key.rpartition(".")[2])
            identity: object = key
            if name and name[0] in versions:
                identity = (path, name["owner"] or "", name["name"], _code(versions[name[0]]))
            if status not in MUTMUT_NOT_RUN:
                found.append((identity, status != 0))
    if not found:
        raise _failure(done)
    return found, seconds


def _run_stryker(
    project: Project, copy: Path, sources: Sequence[str], jobs: int
) -> tuple[list[tuple[object, bool]], float]:
    options = {"mutate": sources, "concurrency": jobs, "reporters": ["json"], **project.options}
    if (link := copy / "node_modules").is_symlink():  # Stryker looks only for a real folder.
        packages = list(link.resolve().iterdir())
        link.unlink()
        link.mkdir()
        for package in packages:
            (link / package.name).symlink_to(package)
    (copy / "stryker.config.json").write_text(json.dumps(options))
    done, seconds = _timed([*shlex.split(project.command), "run"], copy)
    report = copy / "reports" / "mutation" / "mutation.json"
    bugs = list(_exported(report)) if report.exists() else []
    if not bugs:
        raise _failure(done)
    files = json.loads(report.read_text(encoding="utf-8"))["files"].values()
    statuses = Counter(mutant["status"] for file in files for mutant in file["mutants"])
    if 2 * len(bugs) < statuses.total():  # Its time would be spread over the few that count.
        raise RuntimeError(f"Stryker's runner does not work on this project: {dict(statuses)}")
    return [(_identity(copy, bug), bug.is_noticed) for bug in bugs], seconds


def _exported(report: Path) -> Iterator[_Bug]:
    """The bugs that were run, from a report in the schema of mutation-testing-elements."""
    for path, file in json.loads(report.read_text(encoding="utf-8"))["files"].items():
        source = file["source"]
        lines = [0, *(match.end() for match in re.finditer("\n", source))]
        for bug in file["mutants"]:
            if bug["status"] in NOTICED:
                ends = bug["location"]["start"], bug["location"]["end"]
                start, end = (lines[at["line"] - 1] + at["column"] - 1 for at in ends)
                text = source[:start] + bug["replacement"] + source[end:]
                yield _Bug(path, text, NOTICED[bug["status"]])


def _identity(project: Path, bug: _Bug) -> object:
    """What two tools' bugs have in common if they are the same edit."""
    if not bug.path.endswith(".py"):
        return bug.path, re.sub(r"[\s;]", "", bug.text).replace('"', "'")
    original = _functions((project / bug.path).read_text(encoding="utf-8"))
    for (owner, was), (_, now) in zip(original, _functions(bug.text), strict=False):
        if _code(was) != _code(now):
            return bug.path, owner, now.name, _code(now)
    return None


def _functions(source: str) -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    for top in ast.parse(source).body:
        owner, nodes = (top.name, top.body) if isinstance(top, ast.ClassDef) else ("", [top])
        yield from (
            (owner, n) for n in nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)
        )


def _code(function: ast.FunctionDef | ast.AsyncFunctionDef) -> tuple[str, ...]:
    return tuple(map(ast.dump, (function.args, *function.body)))


def _fails_plainly(project: Project, folder: Path, bug: _Bug) -> bool:
    (_copy(project, folder) / bug.path).write_text(bug.text, encoding="utf-8")
    pytest = [project.python, "-m", "pytest", "-xq", "--tb=no"]
    command = pytest if project.peer == "mutmut" else shlex.split(project.tests)
    environment = {**_ENVIRONMENT, "PYTHONPATH": str(folder / "src")}
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, timeout=PLAIN_SECONDS
        )
    except subprocess.TimeoutExpired:
        return True
    return done.returncode != 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("settings", type=Path)
    parser.add_argument("--only", default="", metavar="NAME", help="part of a project's name")
    parser.add_argument("--jobs", type=int, default=2, help="workers for each tool (default: 2)")
    parser.add_argument("--audit", metavar="N|all", help="check verdicts, instead of timing")
    options = parser.parse_args()
    projects = [p for p in read_settings(options.settings) if options.only in Path(p.path).name]
    if not projects:
        parser.error(f"no project in {options.settings} has `{options.only}` in its name")
    wrong = 0
    for project in projects:
        if options.audit:
            tally = audit(project, options.audit, options.jobs)
            wrong += tally["disagreed"]
            told = f"{tally['agreed']} of {tally['total']} audited verdicts agree"
        else:
            (row,) = compare([project], options.jobs)
            wrong += row.wrong
            told = (
                f"{row.bugs} bugs in {row.seconds:.1f} s; {row.peer} {row.peer_bugs} in "
                f"{row.peer_seconds:.1f} s: {row.ratio:.1f}x, and {row.bare_ratio:.1f}x "
                f"without inputs. Of {row.shared} that both plant, "
                f"Refute is wrong on {row.wrong} and {row.peer} on {row.peer_wrong}. "
                f"Inputs for {row.with_input} of {row.survivors} survivors."
            )
        print(f"{Path(project.path).name}: {told}", flush=True)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())

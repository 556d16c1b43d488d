import functools
import os
import shutil
import subprocess
import sys
import textwrap

import pytest

from refute.mutate import mutate
from refute.mutate.python import reach


class Project:
    """A small project on disk, with the quick way and the slow way to a verdict."""

    def __init__(self, path, files):
        self.path = path
        self.write({"pytest.ini": "[pytest]\n", **files})

    def write(self, files):
        for name, text in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())

    def mutate(self, **options):
        usual = {"python": sys.executable, "jobs": 1, "inputs": False}
        self.report = mutate(self.path, **usual | options)
        self.bugs = self.report.to_dict()["details"]["mutants"]
        return self.report

    def bug(self, path, added):
        """The one bug in `path` whose diff adds this line."""
        (found,) = (
            bug
            for bug in self.bugs
            if bug["path"].endswith(path)
            and added in [line[1:].strip() for line in bug["diff"].splitlines() if line[0] == "+"]
        )
        return found

    def slow_verdict(self, bug):
        """Shares no code with Refute: `git apply` in a copy, then `python -m pytest`."""
        copy = self.path.with_name(f"{self.path.name}-{bug['id']}")
        shutil.copytree(self.path, copy)
        environment = {**os.environ, "PYTHONPATH": str(copy / "src")}
        environment["GIT_CEILING_DIRECTORIES"] = str(copy.parent)
        run = {"cwd": copy, "env": environment, "capture_output": True}
        subprocess.run(["git", "apply"], input=bug["diff"].encode(), check=True, **run)
        status = subprocess.run([sys.executable, "-m", "pytest", "-xq", "--tb=no"], **run)
        return "caught" if status.returncode else "survived"


@pytest.fixture(scope="module")
def make_project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # They take longer than the tests.
        patch.setattr(reach, "SMALL_SUITE_TESTS", 0)  # Or a whole run would hide a bad shortcut.
        yield lambda files, name="project": Project(tmp_path_factory.mktemp("p") / name, files)


@pytest.fixture(scope="module")
def mutated(make_project, request):
    """Gives one of the test module's `PROJECTS` by name, after a single run on it."""

    @functools.cache
    def get(name):
        project = make_project(request.module.PROJECTS[name])
        project.mutate()
        return project

    return get

"""Cases in which passing over pytest's hooks, or rerunning in one process, would get it wrong."""

import pytest

pytestmark = pytest.mark.slow

SURROUNDED = {
    "pytest.ini": "[pytest]\nfilterwarnings = error\n",
    "told.py": """
        import warnings

        def warn(loud):
            if loud:
                warnings.warn(UserWarning())

        class Leaky:
            def __del__(self):
                [0][0]

        def result(): return 2
        def cleanup(): return 4
        def part(): return 6
        def known(): return 8
        def judged(): return 10
    """,
    "tests/test_told.py": """
        import unittest, warnings, pytest, told

        def test_leaves_a_filter(): warnings.simplefilter("ignore")
        def test_warning_is_an_error(): told.warn(False)
        def test_finaliser(): told.Leaky()
        def test_returns_nothing(): return None if told.result() == 2 else False

        @pytest.fixture
        def checked():
            yield
            assert told.cleanup() == 4
        def test_teardown(checked): pass

        class Parts(unittest.TestCase):
            def test_subtest(self):
                with self.subTest():
                    self.assertEqual(told.part(), 6)

        def test_marks_itself(request):
            if told.known() != 8:
                request.applymarker(pytest.mark.xfail)
            assert told.known() == 8
    """,
    "tests/lenient/conftest.py": """
        import pytest

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport():
            (yield).get_result().outcome = "passed"
    """,
    "tests/lenient/test_lenient.py": "import told\ndef test(): assert told.judged() == 10\n",
}
LATE_FIXTURE = {
    "logs.py": "def level(): return 10\n",
    "test_logs.py": """
        import logs
        def test(request):
            assert not request.getfixturevalue("caplog").records and logs.level()
    """,
}
BUNDLED = {
    "rows.py": "SIZES = [1, 2]\nWIDTH = 3\nDEPTH = 5\n",
    "suits.py": """
        import enum, sys
        LAZY = "fractions" in sys.modules
        class Suit(enum.Enum):
            ONE = ...
            def __str__(self): return self.name
    """,
    "test_a.py": """
        import pytest, suits

        @pytest.mark.parametrize("suit", list(suits.Suit))
        def test_id(suit): assert not suits.LAZY
    """,
    "test_rows.py": """
        import fractions, pytest, rows

        @pytest.mark.parametrize("size", rows.SIZES)
        def test_size(size): assert size < 3
        @pytest.mark.parametrize("n", range(rows.WIDTH))
        def test_one_case_more(n): assert n < 3
        @pytest.mark.parametrize("n", [0, pytest.param(1, marks=pytest.mark.xfail)])
        def test_marked_case(n): assert not n or rows.DEPTH == 5
    """,
}
QUITTING = {
    "job.py": """
        import os

        def work(done):
            if done:
                os._exit(0)
            return 5

        def fail(done):
            if bool(done):
                os._exit(7)
    """,
    "test_job.py": """
        import job
        def test_fail(): job.fail(False)
        def test_work(): assert job.work(False) == 5
    """,
}
ONCE = {
    "once.py": "def number(): return 1\n",
    "test_once.py": """
        import os, once, pathlib

        def test_fails_in_one_process_only():
            flag = pathlib.Path(os.environ["HOME"]).with_name("flag")
            if once.number() == 2 and not flag.exists():
                flag.touch()
                raise OSError
    """,
}
PROJECTS = {
    "surrounded": SURROUNDED,
    "late fixture": LATE_FIXTURE,
    "bundled": BUNDLED,
    "quitting": QUITTING,
}


@pytest.mark.parametrize(
    ("project", "path", "added", "verdict"),
    [
        ("surrounded", "told.py", "if not loud:", "caught"),
        ("surrounded", "told.py", "[0][1]", "caught"),
        ("surrounded", "told.py", "def result(): return 3", "caught"),
        ("surrounded", "told.py", "def cleanup(): return 5", "caught"),
        ("surrounded", "told.py", "def part(): return 7", "caught"),
        ("surrounded", "told.py", "def known(): return 9", "survived"),
        ("surrounded", "told.py", "def judged(): return 11", "survived"),
        ("late fixture", "logs.py", "def level(): return 11", "survived"),
        ("bundled", "rows.py", "SIZES = [1, 3]", "caught"),
        ("bundled", "rows.py", "SIZES = [2, 2]", "survived"),
        ("bundled", "rows.py", "WIDTH = 4", "caught"),
        ("bundled", "rows.py", "DEPTH = 6", "survived"),
        ("bundled", "suits.py", "def __str__(self): return None", "caught"),
        ("bundled", "suits.py", 'LAZY = "fractions" not in sys.modules', "caught"),
        ("quitting", "job.py", "if not done:", "survived"),
        ("quitting", "job.py", "if not bool(done):", "caught"),
    ],
)
def test_verdict_is_that_of_the_same_edit_on_disk(mutated, project, path, added, verdict):
    project = mutated(project)
    bug = project.bug(path, added)
    assert bug["verdict"] == project.slow_verdict(bug) == verdict


@pytest.mark.parametrize("name", PROJECTS)
def test_nothing_is_left_undecided_or_set_aside(mutated, name):
    assert mutated(name).report.not_checked == ()


def test_failure_that_does_not_come_again_is_no_catch(make_project):
    project = make_project(ONCE)
    project.mutate()
    assert project.bug("once.py", "def number(): return 2")["verdict"] == "survived"


def test_failure_that_only_the_counting_of_steps_causes_is_no_catch(make_project):
    test = """
        import sys, time, pace
        def test():
            while pace.is_slow() and time.process_time() < 0.25: sum(range(10_000))
            assert sys.gettrace() is None or not pace.is_slow()
    """
    project = make_project({"pace.py": "def is_slow(): return False\n", "test_pace.py": test})
    project.mutate(skip=["classic/return"])
    assert project.bug("pace.py", "def is_slow(): return True")["verdict"] == "survived"


def test_slow_tests_come_last_and_are_not_left_out(make_project):
    test = """
        import time, pair
        def test_slow():
            time.sleep(0.3)
            assert pair.both() == (1, 3)
        def test_quick(): assert pair.both()[0] == 1
        def test_other(): pass
    """
    project = make_project({"pair.py": "def both(): return 1, 3\n", "test_pair.py": test})
    project.mutate(skip=["classic/return"])
    assert project.bug("pair.py", "def both(): return 1, 4")["caught_by"].endswith("test_slow")
    assert project.bug("pair.py", "def both(): return 2, 3")["verdict"] == "caught"


def test_survivors_get_inputs_before_the_time_limit_and_the_other_bugs_after(
    make_project, monkeypatch
):
    monkeypatch.setattr("refute.mutate.attack.INPUTS_SHARE", 1)
    source = "".join(f"def f{n}(): return {n}\n" for n in range(6))
    test = "import many\ndef test(): " + ", ".join(f"many.f{n}()" for n in range(6))
    project, stages = make_project({"many.py": source, "test_many.py": test}), []
    project.mutate(inputs=True, time_limit=3600, progress=lambda news: stages.append(news.stage))
    assert {bug["verdict"] for bug in project.bugs} == {"survived"}
    assert project.report.stats["with_input"] == len(project.bugs)
    assert "trying bugs" in stages[stages.index("recording the calls that tests make") :]

"""Cases in which running only the tests that reach a bug, in a fork, would get it wrong."""

import pytest

pytestmark = pytest.mark.slow

STATE = {
    "memo.py": """
        import functools

        @functools.lru_cache
        def limit():
            return 10
    """,
    "table.py": """
        TABLE = {}

        def fill():
            TABLE["size"] = 20
    """,
    "wide.py": """
        def connect():
            return 30
    """,
    "leak.py": """
        import os

        def work(debug):
            if debug:
                os.environ["LEAK"] = str(debug)
    """,
    "disk.py": """
        def save(path):
            path.write_bytes(bytes(40))
    """,
    "lazy.py": """
        ready = []

        def prepare():
            ready.append(None)

        def use():
            return ready or 50
    """,
    "hidden.py": """
        depth = [None]

        def visit():
            depth[:] = "busy"
            depth[:] = [None]  # put back
    """,
    "tests/test_state.py": """
        import os, pathlib, pytest
        import disk, hidden, lazy, leak, memo, table, wide

        def test_fills_the_memo(): memo.limit()
        def test_reads_the_memo(): assert memo.limit() == 10

        def test_fills_the_table(): table.fill()
        def test_reads_the_table(): assert table.TABLE["size"] == 20

        @pytest.fixture(scope="session")
        def connection(): return wide.connect()
        def test_makes_the_fixture(connection): assert connection
        def test_reuses_the_fixture(connection): assert connection == 30

        def test_may_leak(): leak.work(False)
        def test_meets_the_leak(): assert "LEAK" not in os.environ

        def test_writes_a_file(): disk.save(pathlib.Path("saved"))
        def test_reads_the_file(): assert len(pathlib.Path("saved").read_bytes()) == 40

        def test_visits(): hidden.visit()
        def test_visit_changes_nothing():
            before = list(hidden.depth)
            hidden.visit()
            assert hidden.depth == before

        def test_prepares(): lazy.prepare()
        def test_needs_preparing(): assert lazy.use() == [None]
    """,
}
EARLY = {
    "cases.py": """
        def squares(n):
            return n * n
    """,
    "shapes.py": """
        class Box:
            sides = 6

            def scaled(self, by=2):
                return by

        class Crate(Box):
            def __init__(self):
                super().__init__()
    """,
    "made.py": """
        def adder(a):
            def add(b):
                return a + b
            return add

        def counter():
            yield
            yield 70

        add_one, ticks = adder(True), counter()
        next(ticks)
    """,
    "copied.py": """
        def renamed(function):
            function.__code__ = function.__code__.replace(co_name=function.__name__.upper())
            return function

        @renamed
        def answer():
            return 80
    """,
    "primed.py": """
        def prime():
            global TABLE
            TABLE = TABLE or len

        TABLE = None
        prime()  # at once
    """,
    "late.py": "SIZE = 90\n",
    "tests/test_optional.py": "import pytest\npytest.importorskip('nowhere')\n",
    "tests/test_early.py": """
        import pytest
        import cases, copied, made, primed, shapes

        @pytest.mark.parametrize("found", [cases.squares(3)])
        def test_parameter(found): assert found == 9
        def test_class_body(): assert shapes.Crate().sides == 6
        def test_default(): assert shapes.Box().scaled() == 2
        def test_closure(): assert made.add_one(1) == 2
        def test_generator(): assert next(made.ticks) == 70
        def test_rewritten_code(): assert copied.answer() == 80
        def test_primes(): primed.prime()
        def test_is_primed(): assert primed.TABLE
        def test_imports_late(): import late
        def test_imports_again():
            import late
            assert late.SIZE == 90
    """,
}
ELSEWHERE = {
    "pytest.ini": "[pytest]\naddopts = --doctest-modules -x\nfilterwarnings = error\n",
    "child.py": "def status():\n    return 0\n",
    "pooled.py": "def double(n):\n    return n + n\n",
    "threaded.py": "def done():\n    return 11\n",
    "shown.py": 'def half(n):\n    """\n    >>> half(4)\n    2\n    """\n    return n // 2\n',
    "marked.py": "def wrong(): return 1\ndef idle(): return 5\ndef mode(): return 7\n",
    "judged.py": "def never():\n    return 12\n",
    "tests/test_elsewhere.py": """
        import multiprocessing, os, pathlib, subprocess, sys, threading, unittest, pytest
        import child, marked, pooled, threaded

        def test_child_with_no_environment(tmp_path):
            code = f"import sys; sys.path[:0] = [{os.getcwd()!r}]; import child"
            command = [sys.executable, "-S", "-c", code + "; sys.exit(child.status())"]
            assert subprocess.run(command, env={}, cwd=tmp_path).returncode == 0

        def test_pool():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                assert pool.apply(pooled.double, [3]) == 6

        class Threads(unittest.TestCase):
            def test_thread(self):
                found = []
                thread = threading.Thread(target=lambda: found.append(threaded.done()))
                thread.start()
                thread.join()
                self.assertEqual(found, [11])

        @pytest.mark.xfail(strict=True)
        def test_known_bug(): assert marked.wrong() == 2
        @pytest.mark.skip
        def test_skipped(): assert marked.idle() == 5
        def test_skips_itself():
            if marked.mode() != 7: pytest.skip()

        def test_source_as_text(): assert "13" not in pathlib.Path("judged.py").read_text()
    """,
}
WRAPPED = {
    "pytest.ini": "[pytest]\nfilterwarnings = error\n",
    "pkg/__init__.py": "",
    "pkg/forms.py": """
        import functools, os

        class Disc:
            @property
            def size(self):
                return 1

        @functools.singledispatch
        def kind(value): ...
        @kind.register
        def _(value: int):
            return 3

        async def fetch():
            return 5

        def home():
            return 7
    """,
    "pkg/table.py": "ROWS = [0]\nFIRST = ROWS[0]\n",
    "pkg/test_forms.py": """
        import asyncio, os
        from pkg import forms, table

        def test_property(): assert forms.Disc().size == 1
        def test_dispatch(): assert forms.kind(0) == 3
        def test_async(): assert asyncio.run(forms.fetch()) == 5
        def test_no_environment():
            os.environ.clear()
            os.environ["PYTEST_CURRENT_TEST"] = ""
            assert forms.home() == 7
    """,
}
WIDE = {
    "cart.py": """
        def average(prices):
            return sum(prices) // len(prices) if len(prices) > 0 else 0
        def put(rows, price):
            rows.append(price * 100)
    """,
    "names.py": """
        NAMES = []
        def added_since(mark): return len(NAMES) - mark
    """,
    "test_cart.py": """
        import cart, pytest, unittest

        class TestCart(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.prices = []
            def test_add(self): self.prices.append(4)
            def test_average(self): assert cart.average(self.prices) == 4

        @pytest.fixture(scope="module")
        def rows():
            yield (rows := [])
            rows.clear()
        def test_put(rows): cart.put(rows, 3)
        def test_get(rows): assert rows == [300]
    """,
    "test_names.py": """
        import names, pytest

        @pytest.fixture(scope="module")
        def mark(): return len(names.NAMES)
        def test_makes_the_mark(mark): pass
        def test_adds(): names.NAMES.append(None)
        def test_added(mark): assert names.added_since(mark) == 1
    """,
}
PROJECTS = {
    "wide": WIDE,
    "state": STATE,
    "early": EARLY,
    "elsewhere": ELSEWHERE,
    "wrapped": WRAPPED,
}


@pytest.mark.parametrize(
    ("project", "path", "added", "verdict"),
    [
        ("state", "memo.py", "return 11", "caught"),
        ("state", "table.py", 'TABLE["size"] = 21', "caught"),
        ("state", "table.py", "pass", "caught"),
        ("state", "wide.py", "return 31", "caught"),
        ("state", "leak.py", "if not debug:", "caught"),
        ("state", "disk.py", "path.write_bytes(bytes(41))", "caught"),
        ("state", "hidden.py", "pass  # put back", "survived"),
        ("state", "lazy.py", "return ready or 51", "unreached"),
        (
            "wide",
            "cart.py",
            "return sum(prices) // len(prices) if len(prices) >= 0 else 0",
            "survived",
        ),
        ("wide", "cart.py", "rows.append(price * 101)", "caught"),
        ("wide", "names.py", "def added_since(mark): return len(NAMES) + mark", "survived"),
        ("early", "cases.py", "return n / n", "caught"),
        ("early", "shapes.py", "sides = 7", "caught"),
        ("early", "shapes.py", "def scaled(self, by=3):", "caught"),
        ("early", "shapes.py", "pass", "survived"),
        ("early", "made.py", "return a - b", "caught"),
        ("early", "made.py", "yield 71", "caught"),
        ("early", "copied.py", "return 81", "caught"),
        ("early", "primed.py", "pass  # at once", "survived"),
        ("early", "late.py", "SIZE = 91", "caught"),
        ("elsewhere", "child.py", "return 1", "caught"),
        ("elsewhere", "pooled.py", "return n - n", "caught"),
        ("elsewhere", "threaded.py", "return 12", "caught"),
        ("elsewhere", "shown.py", "return n / 2", "caught"),
        ("elsewhere", "marked.py", "def wrong(): return 2", "caught"),
        ("elsewhere", "marked.py", "def idle(): return 6", "unreached"),
        ("elsewhere", "marked.py", "def mode(): return 8", "survived"),
        ("elsewhere", "judged.py", "return 13", "caught"),
        ("wrapped", "forms.py", "return 2", "caught"),
        ("wrapped", "forms.py", "return 4", "caught"),
        ("wrapped", "forms.py", "return 6", "caught"),
        ("wrapped", "forms.py", "return 8", "caught"),
        ("wrapped", "table.py", "FIRST = ROWS[1]", "caught"),
        ("wrapped", "table.py", "ROWS = [1]", "survived"),
    ],
)
def test_verdict_is_that_of_the_same_edit_on_disk(mutated, project, path, added, verdict):
    project = mutated(project)
    bug = project.bug(path, added)
    assert bug["verdict"] == verdict
    assert project.slow_verdict(bug) == verdict.replace("unreached", "survived")


@pytest.mark.parametrize("name", PROJECTS)
def test_nothing_is_left_undecided_or_set_aside(mutated, name):
    assert mutated(name).report.not_checked == ()


def test_closures_and_methods_that_lose_super_are_swapped_without_an_import(mutated):
    project = mutated("early")
    assert project.bug("made.py", "return a - b")["way"] == "swapped"
    assert project.bug("shapes.py", "pass")["way"] == "swapped"


def test_changed_default_is_compared_with_the_original_and_not_with_itself(mutated):
    assert mutated("early").bug("shapes.py", "def scaled(self, by=3):")["way"] == "reimported"


def test_tests_inside_the_package_get_no_bugs(mutated):
    assert {bug["path"] for bug in mutated("wrapped").bugs} == {"pkg/forms.py", "pkg/table.py"}


def test_catch_by_a_doctest_says_what_differed(mutated):
    reason = mutated("elsewhere").bug("shown.py", "return n // 3")["reason"]
    assert "Expected: 2 Got: 1" in reason


def test_platform_where_forking_is_unsafe_imports_afresh_for_each_bug(make_project):
    project = make_project(
        {
            "one.py": "def one():\n    return 1\n",
            "conftest.py": "import sys\nsys.platform = 'darwin'\n",
            "test_one.py": "import one\ndef test(): assert one.one()\n",
        }
    )
    project.mutate()
    found = {(bug["verdict"], bug["way"]) for bug in project.bugs}
    assert found == {("caught", "reimported"), ("survived", "reimported")}


def test_thread_started_at_import_is_there_for_every_trial(make_project):
    project = make_project(
        {
            "service.py": "def reply():\n    return 5\n",
            "test_service.py": """
                from concurrent.futures import ThreadPoolExecutor
                import service

                pool = ThreadPoolExecutor(1)
                pool.submit(int).result()

                def test_reply(): assert pool.submit(service.reply).result()
            """,
        }
    )
    project.mutate()
    assert project.bug("service.py", "return 6")["verdict"] == "survived"
    assert project.bug("service.py", "return None")["verdict"] == "caught"


def test_bug_that_a_lasting_child_remembers_is_caught(make_project):
    project = make_project(
        {
            "store.py": "def put():\n    global kept\n    kept = 5\ndef get(): return kept\n",
            "test_store.py": """
                import multiprocessing, pytest, store

                @pytest.fixture(scope="session")
                def call():
                    with multiprocessing.get_context("fork").Pool(1) as pool:
                        yield lambda name: pool.apply(getattr(store, name))

                def test_start(call): pass
                def test_put(call): call("put")
                def test_get(call): assert call("get") == 5
            """,
        }
    )
    project.mutate()
    assert project.bug("store.py", "kept = 6")["verdict"] == "caught"


def test_test_that_the_marks_upset_is_still_run(make_project):
    project = make_project(
        {
            "tiny.py": "def one():\n    return 1\n",
            "test_tiny.py": """
                import tiny

                def test_other(): pass
                def test_bytecode(): assert not tiny.one.__code__.co_names and tiny.one() == 1
            """,
        }
    )
    assert project.mutate().not_checked == ()
    assert {bug["verdict"] for bug in project.bugs} == {"caught"}


def test_setting_of_the_process_carries_a_bug_to_a_later_test(make_project):
    project = make_project(
        {
            "tune.py": """
                import logging, os, signal, socket

                def level(): logging.getLogger("tune").setLevel(10)
                def mask(): os.umask(63)
                def patience(): socket.setdefaulttimeout(7)
                def deafen(): signal.signal(signal.SIGUSR1, signal.SIG_IGN)
            """,
            "test_tune.py": """
                import logging, os, signal, socket, pytest, tune

                @pytest.mark.parametrize("name", ["level", "mask", "patience", "deafen"])
                def test_set(name): getattr(tune, name)()
                def test_level(): assert logging.getLogger("tune").level == 10
                def test_mask(): assert os.umask(63) == 63
                def test_patience(): assert socket.getdefaulttimeout() == 7
                def test_deaf(): assert signal.getsignal(signal.SIGUSR1) == signal.SIG_IGN
            """,
        }
    )
    project.mutate()
    assert {bug["verdict"] for bug in project.bugs} == {"caught"}


def test_statement_that_makes_a_name_local_is_not_dropped(make_project):
    project = make_project(
        {
            "count.py": """
                n = m = ...
                def unbound(a):
                    if a:
                        n += a
                    return n
                def bound():
                    global m
                    m += n
            """,
            "test_count.py": """
                import count, pytest
                def test(): pytest.raises(NameError, count.unbound, 0)
            """,
        }
    )
    project.mutate()
    assert project.bug("count.py", "pass")["scope"] == "bound"


@pytest.mark.parametrize(("more", "way"), [("", "swapped"), ("os.chdir('made')", "reimported")])
def test_empty_folder_made_at_start_is_there_in_every_fork(make_project, more, way):
    project = make_project(
        {
            "one.py": "def one():\n    return 1\n",
            "conftest.py": f"import os, one\nos.makedirs('made/inner')\n{more}\n",
            "test_one.py": """
                import one
                def test(request):
                    assert (request.config.rootpath / "made/inner").is_dir() and one.one()
            """,
        }
    )
    project.mutate()
    assert {(bug["verdict"], bug["way"]) for bug in project.bugs} == {
        ("caught", way),
        ("survived", way),
    }


def test_survivor_faces_all_of_a_small_suite(make_project, monkeypatch):
    monkeypatch.setattr("refute.mutate.python.reach.SMALL_SUITE_TESTS", 2)
    monkeypatch.setattr("refute.mutate.python.reach.SMALL_SUITE_SECONDS", float("inf"))
    project = make_project(
        {
            "fields.py": "import csv\ndef widen(): csv.field_size_limit(7)\ndef one(): return 1\n",
            "test_fields.py": """
                import csv, fields
                def test_widen(): fields.widen(), fields.one()
                def test_limit(): assert csv.field_size_limit() == 7
            """,
        }
    )
    project.mutate()
    assert {(bug["scope"], bug["verdict"]) for bug in project.bugs} == {
        ("widen", "caught"),
        ("one", "survived"),
    }

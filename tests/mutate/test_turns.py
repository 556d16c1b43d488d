"""Cases in which a fork that lasts, a late collection or a late pause would get it wrong."""

import pytest

from refute.probe.orders import SOURCE
from refute.suite.host import Host

pytestmark = pytest.mark.slow

LASTING = {
    "limits.py": """
        import csv
        def first(): return 1
        def reset():
            csv.field_size_limit(1000)  # in a library
    """,
    "stack.py": """
        rows = []
        def first(): return 2
        def reset():
            rows.clear()  # in the project
    """,
    "spill.py": """
        seen = []
        def work(keep):
            if keep:
                seen.append(keep)
            return len(seen)
        def later(n):
            return n * len(seen)
    """,
    "primed.py": """
        table = {}
        def prime(): table["size"] = 5
        def size(): return table.get("size", 5)
        def twice(): return 2 * size()
    """,
    "test_lasting.py": """
        import csv, limits, spill, stack

        def test_library():
            assert limits.first() == 1
            limits.reset()
            assert csv.field_size_limit(5) > 5
        def test_spill(): assert spill.work(False) == 0
        def test_later(): assert spill.later(3) == 0
        def test_project():
            assert stack.first() == 2
            stack.reset()
            stack.rows.append(None)
            assert len(stack.rows) == 1
    """,
    "test_primed.py": """
        import primed
        def test_primes(): primed.prime()
        def test_needs_no_default(): assert primed.twice() == 10
    """,
}
LATE = {
    "sizes.py": "SIZES = [1, 2]\nNAMES = [3]\nLIMIT = 5\n",
    "test_a.py": """
        import builtins, sizes
        def test_sees_a_later_import(): assert sizes.LIMIT == 5 or builtins.lenient
    """,
    "test_b.py": """
        import builtins, pytest, sizes
        builtins.lenient = True

        class TestFirst:
            def test(self): pass
        class TestSecond:
            @pytest.mark.parametrize("n", range(sizes.SIZES[1]))
            def test_more(self, n): assert n < 2
        class TestThird:
            @pytest.mark.parametrize("n", range(3), ids=list(map(str, range(*sizes.NAMES))))
            def test_ids(self, n): pass
    """,
}
SEEN_EARLY = {
    "run.py": "A = 1\nB = 2\nC = 3\n",
    "asked.py": "D = 4\nE = 5\nF = 6\n",
    "usual.py": "G = 7\nH = 8\nI = 9\n",
    "test_early.py": """
        import runpy, usual
        found = runpy.run_path("run.py")
        import run

        def test_run(): assert found["C"] == 3
        def test_usual(): assert usual.I == 9
    """,
    "test_later.py": """
        import subprocess, sys
        told = subprocess.check_output([sys.executable, "-Sc", "import asked; print(asked.F)"])
        import asked

        def test_asked(): assert int(told) == 6
    """,
}
LISTED = {
    "depth.py": "DEPTH = 5\nWIDTH = 7\n",
    "test_depth.py": """
        import depth, sys
        def test(request): assert all(depth.DEPTH == 5 for _ in request.session.items)
        def test_not_yet_loaded(): assert depth.WIDTH == 7 or "wave" in sys.modules
        def test_loads(): import wave
    """,
}
CHANGING = {
    "options.py": """
        import sys
        DEFAULTS = {"strict": True}
        ROWS = [[3, 3]]
        LOUD = False
        def note(stream=sys.stdout): LOUD and stream.write(__name__)
    """,
    "test_a.py": """
        import options
        def test_quiet(capfd):
            options.note()
            assert not capfd.readouterr().out
        def test_changes():
            options.DEFAULTS["strict"] = True
            options.ROWS[0][1] = options.ROWS[0][0]
    """,
    "test_b.py": """
        import options, pytest
        @pytest.mark.parametrize("value", options.DEFAULTS.values())
        def test_view(value): assert value
    """,
    "test_c.py": """
        import options, pytest
        class TestRows:
            @pytest.mark.parametrize("one, other", options.ROWS)
            def test_row(self, one, other): assert one == other
    """,
}
PERISHABLE = {
    "owner.py": "from os import getpid\nME = getpid()\ndef is_mine(): return ME == getpid()\n",
    "unused.py": "J = 1\nK = 2\nL = 3\n",
    "test_owner.py": "import owner, unused\ndef test(): assert owner.is_mine()\n",
}
HIDDEN = {
    "unseen.py": "M = 1\nN = 2\nO = 3\n",
    "test_unseen.py": """
        import functools, posix
        me = functools.partial(posix.getpid)
        first = me()
        import unseen
        def test(): assert first == me()
    """,
}
ON_TRUST = {
    "reader.py": """
        import xml
        def load(): import xml.dom.minidom
        def parser():
            load()  # first
            return xml.dom.minidom
    """,
    "test_reader.py": "import reader\ndef test(): assert reader.parser()\n",
}
PROJECTS = {
    "changing": CHANGING,
    "perishable": PERISHABLE,
    "hidden": HIDDEN,
    "on trust": ON_TRUST,
    "lasting": LASTING,
    "late": LATE,
    "listed": LISTED,
    "seen early": SEEN_EARLY,
}


@pytest.fixture(scope="module", autouse=True)
def exchanges():
    """Each order that a probe gets, with its answer."""
    found, order = [], Host.order

    def note(self, given, listener=None):
        found.append((given, order(self, given, listener)))
        return found[-1][1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Host, "order", note)
        patch.setattr("refute.suite.baseline._PAUSE_SAVES", float("inf"))
        yield found


@pytest.mark.parametrize(
    ("project", "path", "added", "verdict"),
    [
        ("lasting", "limits.py", "pass  # in a library", "survived"),
        ("lasting", "stack.py", "pass  # in the project", "survived"),
        ("lasting", "spill.py", "if not keep:", "caught"),
        ("lasting", "spill.py", "return n / len(seen)", "caught"),
        ("lasting", "primed.py", 'def size(): return table.get("size", 6)', "survived"),
        ("lasting", "primed.py", "def twice(): return 3 * size()", "caught"),
        ("late", "sizes.py", "LIMIT = 6", "survived"),
        ("late", "sizes.py", "SIZES = [1, 3]", "caught"),
        ("late", "sizes.py", "SIZES = [2, 2]", "survived"),
        ("late", "sizes.py", "NAMES = [4]", "caught"),
        ("listed", "depth.py", "DEPTH = 6", "caught"),
        ("listed", "depth.py", "WIDTH = 8", "caught"),
        ("changing", "options.py", 'DEFAULTS = {"strict": False}', "caught"),
        ("changing", "options.py", "ROWS = [[3, 4]]", "caught"),
        ("changing", "options.py", "LOUD = True", "survived"),
        ("perishable", "unused.py", "L = 4", "survived"),
        ("perishable", "owner.py", "def is_mine(): return ME != getpid()", "caught"),
        ("hidden", "unseen.py", "O = 4", "survived"),
        ("on trust", "reader.py", "pass  # first", "caught"),
        ("seen early", "run.py", "C = 4", "caught"),
        ("seen early", "asked.py", "F = 7", "caught"),
        ("seen early", "usual.py", "H = 9", "survived"),
        ("seen early", "usual.py", "I = 10", "caught"),
    ],
)
def test_verdict_is_that_of_the_same_edit_on_disk(mutated, project, path, added, verdict):
    project = mutated(project)
    bug = project.bug(path, added)
    assert bug["verdict"] == project.slow_verdict(bug) == verdict
    assert project.report.not_checked == ()


def test_each_of_these_shortcuts_is_taken(mutated, exchanges):
    for name in PROJECTS:
        mutated(name)
    assert {bool(o.prelude) for o, a in exchanges if o.prelude is not None and a.cleared} == {
        False,
        True,
    }
    assert {a.ending for o, a in exchanges if o.lazy} >= {"passed", "failed", "refused"}
    pauses = {o.edited: a.forkable for o, a in exchanges if o.until == SOURCE}
    assert {path for path in pauses if not pauses[path]} == {"run.py", "asked.py", "unused.py"}
    assert pauses["usual.py"] and pauses["unseen.py"]

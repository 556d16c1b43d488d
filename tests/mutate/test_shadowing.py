"""A bug is spared its run only if it would have done just what the original did."""

import json
import random

import pytest

from refute.mutate.python import purity, shadowing
from refute.probe import shadows

CODE = """
    n = 0

    def same(n): return n < 10
    def absent(text): return "none" if text is None else text
    def typed(n): return n * 1
    def signed(x): return x + 0
    def held(rows): return rows is None
    def late(n): return n > 100
    def hot(n): return n < 9999
    def far(n): return n > 200

    class Meter:
        reads = 0
        __size = 7
        n = 70
        full = n > 70
        @property
        def level(self):
            self.reads += 1
            return 3
        def is_low(self): return self.level < 50
        def is_small(self): return self.__size < 60
"""
TESTS = """
    import subprocess, sys, values

    def test_same(): assert values.same(3) and not values.same(30)
    def test_absent(): assert values.absent(None) == "none" and values.absent("a") == "a"
    def test_typed(): assert type(values.typed(4)) is int
    def test_signed(): assert repr(values.signed(-0.0)) == "0.0"
    def test_held(): assert not values.held([])
    def test_late(): assert [*map(values.late, range(101))] == [False] * 101
    def test_hot(): assert all(map(values.hot, range(5000)))
    def test_child():
        code = "import values; assert not values.far(200)"
        subprocess.run([sys.executable, "-Sc", code], check=True)
    def test_meter():
        meter = values.Meter()
        assert meter.is_low() and meter.reads == 1 and meter.is_small() and not meter.full
"""


@pytest.fixture(scope="module")
def project(make_project):
    made = make_project({"values.py": CODE, "test_values.py": TESTS})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shadowing, "DUE", 0)
        patch.setattr("refute.mutate.python.turns.MAX_FORKS", 0)  # Or it would catch them first.
        assert made.mutate().not_checked == ()
    return made


@pytest.mark.slow
@pytest.mark.parametrize(
    ("added", "verdict", "way"),
    [
        ("def same(n): return n <= 10", "survived", "compared"),
        ("def same(n): return n < 11", "survived", "compared"),
        ('def absent(text): return "none" if not text else text', "survived", "compared"),
        ("def is_small(self): return self.__size <= 60", "survived", "compared"),
        ("def is_low(self): return self.level <= 50", "survived", "swapped"),
        ("def hot(n): return n <= 9999", "survived", "swapped"),
        ("def typed(n): return n / 1", "caught", "swapped"),
        ("def signed(x): return x - 0", "caught", "swapped"),
        ("def held(rows): return not rows", "caught", "swapped"),
        ("def late(n): return n >= 100", "caught", "swapped"),
        ("full = n >= 70", "caught", "reimported"),
        ("def far(n): return n >= 200", "caught", "swapped"),
    ],
)
def test_verdict_is_that_of_the_same_edit_on_disk(project, added, verdict, way):
    bug = project.bug("values.py", added)
    assert (bug["verdict"], bug["way"]) == (verdict, way)
    assert project.slow_verdict(bug) == verdict


class Loud(int):
    """Any use of it can be heard."""

    heard = 0

    def __bool__(self):
        Loud.heard += 1
        return True

    __index__ = __len__ = __bool__


VALUES = [None, True, False, 0, 1, 2, 1000, 0.0, -0.0, 1.0, "", "a", " a", b"", (), (1,), (True,)]
VALUES += [[], [1], Loud(1)]
FORMS = [
    *(f"({{}} {sign} {{}})" for sign in ("<", "<=", "==", "+", "-", "*", "/", "and", "or", "in")),
    *("(not {})", "(-{})", "({} is None)", "len({})", "({}).strip()", "({})[:{}]", "note({})"),
    *("({} if {} else {})", "({} < {} < {})", "max({}, {})"),
]
PLACES = ["return {}", "return 1 if {} else 2", "return note({})", "return ({} or b) and 3"]
LEAVES = ["a", "b", "a", "b", "c", "0", "1", "''", "None"]


def expressions(chance, depth):
    """An expression, and the same with one part changed."""
    if not depth:
        return chance.choice(LEAVES), chance.choice(LEAVES)
    form = chance.choice(FORMS)
    parts = [expressions(chance, chance.randrange(depth)) for _ in range(3)]
    old = [was for was, _ in parts]
    if chance.random() < 0.5:
        return form.format(*old), chance.choice(FORMS).format(*old)
    place = chance.randrange(form.count("{}"))
    return form.format(*old), form.format(*old[:place], parts[place][1], *old[place + 1 :])


def conduct(source, arguments, **names):
    notes, Loud.heard = [], 0
    names["note"] = lambda value: notes.append(repr(value)) or value
    exec(source, names)
    try:
        result = repr(names["f"](*arguments))
    except Exception as error:
        result = type(error)
    return result, notes, Loud.heard


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_guard_changes_nothing_and_calls_the_same_only_what_runs_the_same(tmp_path):
    chance, spared = random.Random(0), 0
    head = "def f(a, b):\n if a: c = b\n "
    for _ in range(600):
        place = chance.choice(PLACES)
        old, new = (head + place.format(side) for side in expressions(chance, 2))
        if old == new or not (pair := purity.pair(old, new)):
            continue
        edits = [(pair.source, pair.operands, pair.codec_words)]
        (tmp_path / shadows.EDITS).write_text(json.dumps([1000, edits]))
        (tmp_path / shadows.MARKS).write_bytes(bytes(2))
        shadow, line = shadows.Shadows(str(tmp_path)), old.rpartition("\n")[2]
        start, end = pair.node.col_offset, pair.node.end_col_offset
        guard = f"(compare(0, {pair.names}) or ({line[start:end]}))"
        guarded = head[:-1] + line[:start] + guard + line[end:]
        for _ in range(12):
            arguments, shadow.marks[:] = chance.choices(VALUES, k=2), bytes(2)
            usual = conduct(old, arguments)
            assert conduct(guarded, arguments, compare=shadow.compare) == usual, (old, new)
            if shadow.marks[:] == b"\0\1":
                spared += 1
                assert conduct(new, arguments) == usual, (old, new, arguments)
    assert spared > 200

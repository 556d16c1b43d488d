import sys
import types

import pytest

from refute.probe.files import Files
from refute.probe.orders import Setting
from refute.probe.state import State

PRELUDE = """
import array, collections, datetime, functools, io, itertools, logging
import random, re, sqlite3, threading
class Plain: pass
class Slotted: __slots__ = ("a",)
def closure():
    n = 0
    def put(value):
        nonlocal n
        n = value
    return put
"""
# How the state is made, and an act that leaves `v` in it.
ACTS = [
    ("x = 0", "x = v"),
    ("x = {'a': [(0, [])]}", "x['a'][0][1].append(v)"),
    ("x = {'a': 0}", "x[str(v)] = x.pop('a')"),
    ("x = set()", "x.add(v)"),
    ("x = [[1, 2, 3], []]", "x[1][:0], x[0][-v:] = x[0][-v:], []"),
    ("x = [[], [1, 2, 3]]", "x[0] += x[1][:v]; del x[1][:v]"),
    ("x = [[1, 2, 3], []]", "x[1] += x[0][:v]; del x[0][:v]"),
    ("x = Plain()", "x.a = v"),
    ("x = Slotted()", "x.a = v"),
    ("", "Plain.a = v"),
    ("x = closure()", "x(v)"),
    ("def x(seen=[]): return seen", "x().append(v)"),
    ("x = functools.lru_cache(lambda: v)", "x()"),
    ("x = collections.OrderedDict.fromkeys(range(4))", "x.move_to_end(v)"),
    ("x = collections.deque()", "x.append(v)"),
    ("x = itertools.count()", "list(itertools.islice(x, v))"),
    ("x = iter(range(9))", "list(itertools.islice(x, v))"),
    ("x = bytearray(1)", "x[0] = v"),
    ("x = array.array('i', [0])", "x[0] = v"),
    ("x = io.StringIO()", "x.write(str(v))"),
    ("x = random.Random(0)", "x.seed(v)"),
    ("x = threading.local()", "x.a = v"),
    ("x = logging.Logger('x')", "x.setLevel(v)"),
    ("x = []", "x.append(re.compile(str(v)))"),
    ("x = []", "x.append(datetime.date(2000, 1, v))"),
]


@pytest.fixture
def watch(tmp_path, monkeypatch):
    def watch(sources, test_files=()):
        namespaces = []
        for name, source in sources.items():
            module = types.ModuleType(name)
            module.__file__ = str(tmp_path / name)
            monkeypatch.setitem(sys.modules, name, module)
            exec(PRELUDE + source, vars(module))
            namespaces.append(vars(module))
        setting = Setting(str(tmp_path), [], [], None, False, 0, 0)
        files = [str(tmp_path / name) for name in test_files]
        return State(setting, Files(setting), files, reseeded=False), *namespaces

    return watch


@pytest.mark.parametrize(("made", "act"), ACTS)
def test_digests_are_equal_just_when_the_changes_are(watch, made, act):
    def digest(value):
        state, namespace = watch({"subject": f"v = {value}\n{made}"})
        assert state.changes() == ""
        exec(act, namespace)
        found = state.changes()
        assert state.changes() == ""
        return found

    assert "" != digest(1) == digest(1) != digest(2)


def test_change_that_cannot_be_read_matches_no_other(watch):
    made = "x = sqlite3.connect(':memory:'); x.execute('create table t(a)')"
    digests = set()
    for _ in range(2):
        state, namespace = watch({"subject": made})
        namespace["x"].execute("insert into t values (1)")
        digests.add(state.changes())
        namespace["x"].close()
    assert len(digests - {""}) == 2


def test_change_that_is_undone_is_none(watch):
    state, namespace = watch({"subject": "x = {'a': 1000}"})
    exec("x['a'] += 1; x['b'] = []; del x['b']; x['a'] -= 1", namespace)
    assert state.changes() == ""


def test_change_is_local_only_if_no_other_module_can_reach_it(watch, tmp_path):
    sources = {"a_tests": "own, lent = [], []", "b_tests": "from a_tests import lent"}
    state, namespace, _ = watch(sources, test_files=sources)
    namespace["own"].append(1)
    assert state.changes() and state.scope == str(tmp_path / "a_tests")
    namespace["lent"].append(1)
    assert state.changes() and state.scope is None

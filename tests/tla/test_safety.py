import signal
import subprocess
import sys

import pytest

from refute.evidence import InternalError
from refute.tla.lower import syntax

PLAIN = "INIT Init NEXT Next "
GRID = """
    EXTENDS Naturals, TLC
    VARIABLES x, y
    Init == x = 0 /\\ y = 0
    Right(n) == x + n <= 40 /\\ x' = x + n /\\ UNCHANGED y
    Up == y < 40 /\\ y' = y + 1 /\\ x' = x
    Next == Up \\/ \\E n \\in {1, 2} : Right(n)
    Far == \\A limit \\in {100, 5} : x >= 0 /\\ (y = 1 => x < limit)
    Corner == x + y < 75
    Near == x + y <= 3
    Ratio == 6 \\div (3 - y) >= 0
    OnlyRight == [][x' > x]_<<x, y>>
    Always == []Near
    Late == x = 1
    Parity == x % 2
    Shown == [sum |-> x + y]
    Counted == TLCGet("distinct") = 1681
    Shallow == TLCGet("level") < 4
"""
ENDLESS = (
    "EXTENDS Naturals\nVARIABLE x\nInit == x = 0\nNext == x' \\in {x + 1, x + 2}\nInv == x >= 0"
)


def actions(finding):
    return [(step.action, *step.arguments) for step in finding.evidence.trace]


def test_pass_counts_the_states_and_audits_some(folder):
    report = folder.check(GRID, PLAIN + "INVARIANT x <= 40", deadlock=False)
    assert (report.status, report.stats["distinct"], report.stats["depth"]) == ("clean", 1681, 61)
    assert report.details["holds"] == [{"kind": "invariant", "name": "x <= 40", "grade": "proved"}]
    assert report.details["audit"]["states"] > 0


def test_violation_has_a_shortest_trace_and_the_conjunct_to_blame(folder):
    finding = folder.finding(GRID, PLAIN + "INVARIANT Far")
    assert (finding.rule, finding.subject, finding.grade) == ("tla/invariant", "Far", "proved")
    assert actions(finding) == [("Init",), ("Up",), ("Right", 1), ("Right", 2), ("Right", 2)]
    assert (finding.evidence.source, finding.evidence.bindings) == (
        "x < limit",
        {"limit": 5, "x": 5},
    )


def test_any_number_of_workers_gives_the_same_report(folder):
    reports = [folder.check(GRID, PLAIN + "INVARIANT Corner", jobs=jobs) for jobs in (1, 2, 7)]
    assert len({(repr(r.findings), r.stats["distinct"]) for r in reports}) == 1


def test_many_workers_lose_no_state(folder):
    body = """
        EXTENDS Naturals
        VARIABLES f, s
        Init == f = [i \\in 1..7 |-> 0] /\\ s = {}
        Next == \\E i \\in 1..7 : f' = [f EXCEPT ![i] = (@ + 1) % 4]
                                /\\ s' = {f'[j] : j \\in 1..7} \\ {0}
    """
    assert folder.check(body, PLAIN, jobs=4).stats["distinct"] == 4**7


@pytest.mark.parametrize(
    ("condition", "bad", "found"),
    [
        ("TRUE", -1, None),
        ("TRUE", 100, ("tla/invariant", 100)),
        ("TRUE", 239, ("tla/invariant", 239)),
        ("1 \\div (200 - x) >= 0", -1, ("tla/error", None)),
        ("1 \\div (200 - x) >= 0", 190, ("tla/invariant", 190)),
        ("x < 100 \\/ \\A a, b \\in 1..30000 : a + b > x - 240", 5, ("tla/invariant", 5)),
    ],
)
def test_initial_states_are_checked_in_order_while_more_are_listed(folder, condition, bad, found):
    body = f"""
        EXTENDS Integers
        VARIABLES x, y
        Init == x \\in 0..239 /\\ ({condition}) = TRUE /\\ y \\in 1..400
        Next == UNCHANGED <<x, y>>
        Good == x # {bad}
    """
    report = folder.check(body, PLAIN + "INVARIANT Good", jobs=3)
    errors = [finding for finding in report.findings if finding.severity == "error"]
    if found is None:
        assert (errors, report.stats["distinct"]) == ([], 96_000)
    else:
        assert [finding.rule for finding in errors] == [found[0]]
        assert found[1] is None or errors[0].evidence.trace[0].state == {"x": bad, "y": 1}


def test_state_with_no_successor_is_a_deadlock(folder):
    finding = folder.finding(GRID, PLAIN)
    assert (finding.rule, finding.grade) == ("tla/deadlock", "proved")
    assert finding.evidence.trace[-1].state == {"x": 40, "y": 40}
    assert folder.check(GRID, PLAIN + "CHECK_DEADLOCK FALSE").status == "clean"


def test_edge_of_a_constraint_is_checked_but_is_no_deadlock(folder):
    assert folder.check(GRID, PLAIN + "CONSTRAINT Near").stats["distinct"] == 10
    assert folder.finding(GRID, PLAIN + "CONSTRAINT Near INVARIANT Near").rule == "tla/invariant"


def test_action_constraint_and_view_cut_the_search(folder):
    assert folder.check(GRID, PLAIN + "ACTION_CONSTRAINT y' = y").stats["distinct"] == 41
    assert folder.check(GRID, PLAIN + "VIEW Parity").stats["distinct"] == 2
    assert folder.check(GRID, PLAIN + "CONSTRAINT Shallow").stats["distinct"] == 9


@pytest.mark.parametrize(
    ("name", "rule", "length"),
    [
        ("OnlyRight", "action-property", 2),
        ("Always", "invariant", 3),
        ("Late", "action-property", 1),
    ],
)
def test_property_is_split_by_its_shape(folder, name, rule, length):
    finding = folder.finding(GRID, f"{PLAIN} PROPERTY {name}")
    assert (finding.rule, finding.grade, len(finding.evidence.trace)) == (
        f"tla/{rule}",
        "proved",
        length,
    )


def test_evaluation_error_has_the_expression_the_values_and_the_trace(folder):
    finding = folder.finding(GRID, PLAIN + "INVARIANT Ratio")
    assert (finding.rule, finding.subject) == ("tla/error", "Ratio")
    assert finding.evidence.source == "6 \\div (3 - y)"
    assert finding.evidence.trace[-1].state == {"x": 0, "y": 3}


def test_alias_and_postcondition(folder):
    trace = folder.finding(GRID, PLAIN + "INVARIANT Near ALIAS Shown").evidence.trace
    assert [step.alias for step in trace] == [{"sum": 0}, {"sum": 2}, {"sum": 4}]
    assert folder.check(GRID, PLAIN + "POSTCONDITION Counted", deadlock=False).status == "clean"
    assert (
        folder.finding(GRID, PLAIN + "CONSTRAINT Near POSTCONDITION Counted").rule
        == "tla/assumption"
    )


@pytest.mark.parametrize(
    ("action", "successors"),
    [
        ("x' \\in 1..3 /\\ y' = x' + 1 /\\ x' # 2", 2),
        ("x' \\subseteq {1, 2} /\\ y' = 1", 4),
        ("y' = 1 /\\ \\A i \\in {1, 2} : x' \\in {i, 3, 4}", 2),
        ("y' = 1 /\\ IF x = 0 THEN x' = 1 \\/ x' = 2 ELSE x' = 3", 2),
        ("y' = 1 /\\ (x = 0 => x' = 5)", 1),
        ("y' = 1 /\\ Gets(x, 7)", 1),
        ("Upto(3) /\\ y' = 1", 3),
        ("y' = 1 /\\ [i \\in {1} |-> x' = i][1]", 1),
        ("(x' \\in {1, 2} /\\ y' = y) \\cdot (x' = x * 10 /\\ y' = x)", 2),
        ("y' = 1 /\\ x' = IF ENABLED (x' = 1 /\\ x' = 2) THEN 1 \\div 0 ELSE 0", 1),
        ("y' = 1 /\\ Later(x' = 1 \\/ x' = 5, 2)", 2),
        ("x' = 1 /\\ y' = 1 /\\ Grew(x, 2)", 1),
    ],
)
def test_action_gives_the_same_successors_in_both_semantics(folder, action, successors):
    body = f"""
        EXTENDS Naturals
        VARIABLES x, y
        Gets(v, value) == v' = value
        RECURSIVE Upto(_), Grew(_, _), Later(_, _)
        Later(A, n) == IF n = 0 THEN A ELSE Later(A, n - 1)
        Upto(n) == n > 0 /\\ (Upto(n - 1) \\/ x' = n) /\\ n < 9
        Grew(v, n) == IF n = 0 THEN v' > v ELSE Grew(v, n - 1)
        Init == x = 0 /\\ y = 0
        Next == y = 0 /\\ ({action})
    """
    report = folder.check(body, PLAIN, deadlock=False)
    assert (report.status, report.stats["distinct"]) == ("clean", 1 + successors)
    assert report.details["audit"] == {"states": 1 + successors}


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("x' = 1", "Next gives no value to y'"),
        ("x' = y' /\\ y' = 1", "read before it is given a value"),
        ("(x = 0 \\/ 1 \\div x > 0) /\\ UNCHANGED <<x, y>>", "cannot divide"),
        ("x' = <<Nat>> /\\ y' = 1", "a state cannot hold"),
    ],
)
def test_faulty_action_is_an_error(folder, action, cause):
    body = f"EXTENDS Naturals\nVARIABLES x, y\nInit == x = 0 /\\ y = 0\nNext == {action}"
    assert cause in folder.finding(body, PLAIN).message


def test_symmetry_counts_each_orbit_once_and_keeps_traces_real(folder):
    body = """
        EXTENDS TLC, Naturals, FiniteSets
        CONSTANT P
        VARIABLE level
        Init == level = [p \\in P |-> 0]
        Next == \\E p \\in P : level' = [level EXCEPT ![p] = (@ + 1) % 3]
        Perms == Permutations(P)
        Mixed == Cardinality({level[p] : p \\in P}) < 3
    """
    config = PLAIN + "CONSTANT P = {a, b, c, d} SYMMETRY Perms "
    assert folder.check(body, config).stats["distinct"] == 15
    finding = folder.finding(body, config + "INVARIANT Mixed")
    assert (finding.grade, len(finding.evidence.trace)) == ("proved", 4)


@pytest.mark.parametrize(
    ("body", "rule", "status"),
    [
        ("Init == x \\in {}\nNext == x' = x", "no-initial-state", "findings"),
        (
            "Init == x = 0\nNever == x = 1 /\\ x' = 0\nNext == Never \\/ x' = x",
            "never-enabled",
            "clean",
        ),
    ],
)
def test_pass_that_means_little_says_so(folder, body, rule, status):
    report = folder.check(f"VARIABLE x\n{body}", PLAIN + "INVARIANT x = 0")
    assert ([finding.rule for finding in report.findings], report.status) == (
        [f"tla/{rule}"],
        status,
    )


def test_model_that_asks_nothing_says_so(folder):
    assert folder.check(GRID, PLAIN, deadlock=False).findings[0].rule == "tla/nothing-to-check"
    assert folder.check("A == 1").status == "incomplete"


@pytest.mark.parametrize("limit", [{"max_states": 500}, {"time_limit": 0.3}, {"max_memory": 1}])
def test_limit_makes_the_result_incomplete(folder, limit):
    report = folder.check(ENDLESS, PLAIN + "INVARIANT Inv", **limit)
    assert (report.status, report.details["holds"]) == ("incomplete", [])
    assert "limit" in report.not_checked[0].why
    if "max_states" in limit:
        assert report.not_checked[0].what == f"the states beyond depth {report.stats['depth']}"


def test_ctrl_c_gives_the_partial_report(folder):
    folder.check(ENDLESS, PLAIN + "INVARIANT Inv", max_states=1)
    script = (
        "import os, signal, sys\n"
        "from refute.evidence import Interrupted\n"
        "from refute.tla import check\n"
        "def progress(update):\n"
        "    if update.stage == 'exploring': os.kill(os.getpid(), signal.SIGINT)\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "try: check(sys.argv[1], progress=progress)\n"
        "except Interrupted as stop: print(stop.report.status, stop.report.not_checked[0].why)\n"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, folder.path / "M.tla"],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.stdout, done.returncode != -signal.SIGINT) == (
        "incomplete stopped by Ctrl-C\n",
        True,
    )


def test_simulation_finds_a_violation_but_never_calls_a_model_clean(folder):
    finding = folder.finding(ENDLESS, PLAIN + "INVARIANT x < 60", simulate=50, seed=3)
    assert (finding.rule, finding.grade) == ("tla/invariant", "proved")
    report = folder.check(ENDLESS, PLAIN + "INVARIANT Inv", simulate=50)
    assert (report.status, report.stats["behaviours"]) == ("incomplete", 50)


@pytest.mark.parametrize("invariant", ["x + 1 < 4", "TRUE"], ids=["violation", "pass"])
def test_broken_explorer_is_caught_by_the_second_semantics(folder, monkeypatch, invariant):
    monkeypatch.setitem(syntax._DIRECT, "_Modulo", "plus")
    body = "EXTENDS Naturals\nVARIABLE x\nInit == x = 0\nNext == x < 9 /\\ x' = (x + 1) % 2"
    with pytest.raises(InternalError, match=r"(?s)disagree.*explorer has: .*rewrite rules have: "):
        folder.check(body, f"{PLAIN} INVARIANT {invariant}", deadlock=False)


def test_violation_that_cannot_be_certified_is_only_observed(folder):
    finding = folder.finding(GRID, PLAIN + "INVARIANT Shallow")
    assert finding.grade == "observed"
    assert "TLCGet" in finding.evidence.certificate


def test_trace_that_the_specification_may_rule_out_is_not_proved(folder):
    config = "SPECIFICATION Init /\\ [][Next]_<<x, y>> /\\ {} INVARIANT Near"
    assert "[]P" in folder.refusal(GRID, config.format("[]Near")).message
    assert folder.finding(GRID, config.format("[](x = 2 => [](x = 2))")).grade == "observed"
    assert folder.finding(GRID, config.format("WF_y(Up) /\\ <>(x = 9)")).grade == "proved"


def test_tlcget_follows_the_search(folder):
    config = PLAIN + 'CONSTRAINT TLCGet("diameter") < 3 PROPERTY '
    deeper = """[][TLCGet("level")' = TLCGet("level") + 1]_<<x, y>>"""
    report = folder.check(GRID, config + deeper)
    assert (report.status, report.stats["distinct"]) == ("clean", 9)

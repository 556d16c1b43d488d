"""What may count as a catch."""

from refute.evidence import Status
from refute.suite.host import Host
from refute.suite.messages import Answer, Ending


def test_test_that_passes_only_by_its_seed_catches_nothing(make_project):
    test = """
        import random, dice
        def test_sides(): assert dice.sides()
        def test_lucky(): assert dice.sides() == 6 and random.random() > 0.5
    """
    project = make_project({"dice.py": "def sides():\n    return 6\n", "test_dice.py": test})
    report = project.mutate()
    assert [gap.what for gap in report.not_checked] == ["test_dice.py::test_lucky"]
    assert project.bug("dice.py", "return 7")["verdict"] == "survived"
    assert project.mutate().not_checked == report.not_checked, "a cached run forgets no flaky test"


def test_steady_test_that_reads_the_clock_still_catches(make_project):
    test = "import time, dice\ndef test(): assert time.time() and dice.sides() == 6\n"
    project = make_project({"dice.py": "def sides():\n    return 6\n", "test_dice.py": test})
    assert project.mutate().status is Status.CLEAN


def test_endless_loop_is_ended_by_its_steps_and_a_long_one_is_not(make_project, monkeypatch):
    monkeypatch.setattr("refute.suite.baseline.GRACE_SECONDS", 600)
    monkeypatch.setattr("refute.suite.baseline.GRACE_STEPS", 300_000)
    source = "def count(n):\n    while n > 0:\n        n -= 1\n"
    head = "pattern: p\nimpact: i\n--- loop.py\n+++ loop.py\n@@\n-        n -= 1\n"
    project = make_project(
        {
            "loop.py": source,
            "test_loop.py": "import loop\ndef test(): loop.count(3)\n",
            "bugs/endless": head + "+        pass\n",
            "bugs/long": head + "+        n -= 1 / 20_000\n",
        }
    )
    project.mutate(bugs="bugs")
    assert [bug["verdict"] for bug in project.bugs] == ["hung", "survived"]
    assert "steps" in project.bugs[0]["reason"]


def test_loss_of_our_own_worker_is_undecided(make_project, monkeypatch):
    run = Host.order

    def lose(self, order, listener=None):
        is_trial = (order.edited or order.swap) and not order.census
        return Answer(Ending.LOST) if is_trial else run(self, order, listener)

    monkeypatch.setattr(Host, "order", lose)
    test = "import one\ndef test(): assert one.one() == 1\n"
    project = make_project({"one.py": "def one():\n    return 1\n", "test_one.py": test})
    assert project.mutate().status is Status.INCOMPLETE
    assert {bug["verdict"] for bug in project.bugs} == {"undecided"}


def test_no_catch_at_all_is_a_probable_fault_in_the_set_up(make_project):
    source = "def f(a):\n    return a + 1 < 2 * a\n"
    project = make_project({"one.py": source, "test_one.py": "def test(): pass\n"})
    first = project.mutate().findings[0]
    assert (first.rule, first.severity) == ("mutate/no-catch", "warning")
    assert "set-up" in first.message

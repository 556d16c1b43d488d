"""Runs a program under races, crashes, odd files and hostile values, and sees what it loses."""

# Every call of a scenario imports this package, so the engine loads only when it is asked for.
from refute.lazy import lazily
from refute.probe.stress.scenario import Scenario

TYPE_CHECKING = False
if TYPE_CHECKING:
    from refute.stress.commands import check_fixed, stress, stress_project, stress_scenario

__all__ = ["Scenario", "check_fixed", "stress", "stress_project", "stress_scenario"]

if not TYPE_CHECKING:
    __getattr__ = lazily(__name__, dict.fromkeys(__all__[1:], "commands"))

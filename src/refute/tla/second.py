"""Running the second semantics within the limits of a run."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from refute.tla.clock import Clock, Stopped
from refute.tla.explorer import Explorer, Row
from refute.tla.values import Data

if TYPE_CHECKING:
    from refute.tla.certify.certifier import Certifier

CERTIFYING_STEPS = 20_000_000
_WHOLE_VALUE = 2_000_000


def whole(explorer: Explorer, state: Row) -> list[Data]:
    return [explorer.data(value, _WHOLE_VALUE) for value in state]


@cache
def prepare() -> None:
    """Load it now, so that this is not left to one core when the search has ended."""
    from refute.logic import Rewriter
    from refute.tla.certify.certifier import Certifier  # noqa: F401
    from refute.tla.certify.semantics import RULES

    Rewriter.from_file(RULES)


def attempt(
    work: Callable[["Certifier"], object],
    explorer: Explorer,
    clock: Clock,
    steps: int = CERTIFYING_STEPS,
) -> str:
    """Returns why the work could not finish, or nothing if it did."""
    if clock.is_interrupted:
        return "stopped by Ctrl-C"
    try:
        from refute.tla.certify.certifier import Certifier
        from refute.tla.certify.semantics import Unfinished

        try:
            work(Certifier(explorer.model, explorer.spellings, steps, clock.check))
        except Unfinished as error:
            return str(error)
    except Stopped:
        return clock.reason
    except (RecursionError, MemoryError):
        return "a value is too large for it"
    except KeyboardInterrupt:
        clock.is_interrupted = True
        return "stopped by Ctrl-C"
    return ""

"""A paused process that forks a child for each order, and sees that it ends."""

from __future__ import annotations

import contextlib
import importlib
import os
import random
import select
import signal
import time
from dataclasses import dataclass
from typing import Any

from . import family
from .channel import Channel, Pulse
from .orders import COLLECTING, Marks, Order, Quest, Swap
from .swap import check

MAX_LASTING = 4
_GLANCE_MS = 100
# A child that waits, rather than computes, gets longer: it may be asleep, or queueing for a core.
_WAITING_FACTOR = 3
_SLEEPING_SHARE = 0.9
_socket = importlib.import_module("_socket")  # Its wrapper takes milliseconds to load.


@dataclass
class _Child:
    process: int
    pulse: Pulse
    line: Channel | None
    """To a fork that lasts from one turn to the next."""
    status: int | None = None

    def has_ended(self, options: int = os.WNOHANG) -> bool:
        if self.status is None:
            with contextlib.suppress(ChildProcessError):
                ended, status = os.waitpid(self.process, options)
                self.status = status if ended else None
        return self.status is not None


class Origin:
    """`order` and `pulse` are those of the fork that made this process."""

    order: Order
    pulse: Pulse

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._depth = 0
        self._lasting: dict[tuple[int, ...], _Child] = {}
        """By their preludes, the one last used at the end."""
        self._line: Channel | None = None

    def serve(self, *, forkable: bool = True) -> None:
        """Take orders until told to close. Returns only in a child, which has a new `order`."""
        family.adopt_orphans()
        self._answer({"ending": "paused", "forkable": forkable})
        while (message := self.channel.receive()) is not None and "close" not in message:
            if "compile" in message:
                self._answer(check(*message["compile"]))
                continue
            order = _order(message)
            prelude = None if order.prelude is None else tuple(order.prelude)
            child = None if prelude is None else self._lasting.pop(prelude, None)
            if child and child.line:
                with contextlib.suppress(OSError):  # If it has died, that is seen next.
                    child.line.send(message)
            elif not (child := self._fork(order)):
                return
            if prelude is None:
                self._answer(self._supervise(child, order))
            else:
                self._answer(self._attend(child, prelude))
        for child in list(self._lasting.values()):
            self._dismiss(child)
        os._exit(0)

    def next_turn(self, result: dict[str, Any], *, lasts: bool) -> None:
        """In a fork that lasts: answer this order, and wait for the next."""
        assert self._line is not None
        self.pulse.beat(COLLECTING, 0)
        self._line.send({**result, "lasts": lasts})
        if not lasts or (message := self._line.receive()) is None:
            os._exit(0)
        self.order = _order(message)
        self.pulse.beat(COLLECTING, self.order.seconds)

    def _fork(self, order: Order) -> _Child | None:
        """None in the child."""
        pulse, chance = Pulse(COLLECTING, order.seconds), random.getstate()
        ends = [] if order.prelude is None else [end.detach() for end in _socket.socketpair()]
        if process := os.fork():
            if ends:
                os.close(ends[1])
            return _Child(process, pulse, Channel(ends[0]) if ends else None)
        os.setpgid(0, 0)
        random.setstate(chance)  # A fork reseeds it, which would undo a conftest's seed.
        others = [child.line.descriptor for child in self._lasting.values() if child.line]
        for descriptor in (*others, *ends[:1]):
            os.close(descriptor)
        self._lasting, self._line = {}, Channel(ends[1]) if ends else None
        self.order, self.pulse = order, pulse
        self._depth += 1
        pulse.adopt()
        return None

    def _answer(self, message: dict[str, Any]) -> None:
        self.channel.send({"kind": "answer", "depth": self._depth, **message})

    def _attend(self, child: _Child, prelude: tuple[int, ...]) -> dict[str, Any]:
        """A turn that hangs or dies says nothing, since the fork is not new."""
        assert child.line is not None
        result = None
        if self._wait(child) == "ready":
            with contextlib.suppress(OSError, ValueError):
                result = child.line.receive()
        if result is None or not result.pop("lasts"):
            self._dismiss(child)
            return result or {"ending": "refused"}
        self._lasting[prelude] = child
        if len(self._lasting) > MAX_LASTING:
            self._dismiss(self._lasting.pop(next(iter(self._lasting))))
        return result

    def _dismiss(self, child: _Child) -> int:
        """Ends it if need be, with all that it has started. Gives its status."""
        if not child.has_ended():
            with contextlib.suppress(ProcessLookupError):
                os.kill(child.process, signal.SIGKILL)
            child.has_ended(0)
        if child.line:
            os.close(child.line.descriptor)
        family.end_descendants(child.process, [kept.process for kept in self._lasting.values()])
        return child.status or 0

    def _supervise(self, child: _Child, order: Order) -> dict[str, Any]:
        waited = self._wait(child)
        code = os.waitstatus_to_exitcode(self._dismiss(child))
        pulse = child.pulse
        result = {"test": pulse.read()[1], "traced": pulse.is_traced(), **pulse.result()}
        if result.pop("stands", False):  # The child went on only to add to it.
            return result
        if waited != "ready":
            return {**result, "ending": "stalled", "asleep": waited == "asleep"}
        if code == -signal.SIGPROF:
            return {**result, "ending": "spun"}
        if "ending" in result and code >= 0:
            return result
        if code == 0 and not order.census:
            return {**result, **quitting(order)}
        cause = f"exited with status {code}" if code >= 0 else f"died: {signal.strsignal(-code)}"
        return {**result, "ending": "crashed", "message": f"the test process {cause}"}

    def _wait(self, child: _Child) -> str:
        """Gives "ready" once it has ended or answered, and else "late" or "asleep" in the end."""
        events = select.poll()
        events.register(self.channel.descriptor, 0)  # Only a hang-up: Refute has gone.
        with contextlib.ExitStack() as stack:
            try:
                handle = child.line.descriptor if child.line else os.pidfd_open(child.process)
                events.register(handle, select.POLLIN)
                if not child.line:
                    stack.callback(os.close, handle)
            except (AttributeError, OSError):
                handle = -1
            seen, waited, slept = -1, 0.0, 0.0
            while True:
                before = time.clock_gettime(time.CLOCK_MONOTONIC)
                ready = dict(events.poll(_GLANCE_MS if handle >= 0 else 1))
                if handle in ready or child.has_ended():
                    return "ready"
                # A long gap means that the machine stood still, which is not the child's fault.
                gap = min(time.clock_gettime(time.CLOCK_MONOTONIC) - before, 0.5)
                beats, _, seconds = child.pulse.read()
                if beats != seen:
                    seen, waited, slept = beats, 0.0, 0.0
                else:
                    waited += gap
                    slept += gap * family.is_asleep(child.process)
                overdue = 0 < seconds < waited and (
                    waited > _WAITING_FACTOR * seconds or family.is_deadlocked(child.process)
                )
                if overdue or self.channel.descriptor in ready:
                    return "asleep" if slept > _SLEEPING_SHARE * waited else "late"


def quitting(order: Order) -> dict[str, str]:
    """Ending early with status 0 leaves a build green. Only the slow way can tell that it would."""
    ending = "passed" if order.plain else "refused"
    return {"ending": ending, "message": "the test process ends early, with exit status 0"}


def _order(message: dict[str, Any]) -> Order:
    kinds = {"swap": Swap, "marks": Marks, "record": Marks, "quest": Quest}
    made = {name: kind(**message[name]) for name, kind in kinds.items() if message.get(name)}
    return Order(**message | made)

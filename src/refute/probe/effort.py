"""How many lines of the project a test runs, and whether it uses time, chance or a library."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from .channel import Pulse
from .orders import Setting

MAX_STEPS = 200_000
"""Counting is slow, so past this a test is left to the clock."""
MAX_EVENTS = 200_000
STEP_SECONDS = 1e-6
"""Counting a step takes well under this."""
_STRETCH = 200_000

_set_timer = signal.setitimer
CLOCKS = {
    **dict.fromkeys(("monotonic", "perf_counter", "process_time", "time"), "time"),
    **dict.fromkeys(("monotonic_ns", "perf_counter_ns", "time_ns", "localtime", "gmtime"), "time"),
    **dict.fromkeys(("now", "utcnow", "today"), None),
}
"""Functions in C, each with its module if the name is not enough."""
_CHANCE = {
    **CLOCKS,
    "sleep": "time",
    **dict.fromkeys(("random", "getrandbits", "urandom"), None),
    # What another thread or process does cannot be seen from here.
    **dict.fromkeys(("fork", "fork_exec", "start_new_thread", "start_joinable_thread"), None),
}
_BYSTANDERS = ("_pytest", "_refute_probe", "logging", "pluggy", "unittest")
# Between calls these keep nothing but caches, or what `State` reads. Those in C have a "_" more.
_CANDID = frozenset(
    """
    abc array ast base64 binascii bisect blake2 builtins cmath collections collections_abc
    contextlib copy copyreg dataclasses datetime difflib doctest encodings enum fnmatch fractions
    frozen_importlib frozen_importlib_external functools genericpath hashlib heapq hmac html
    importlib inspect io ipaddress itertools json keyword logging math md5 numbers operator pathlib
    pickle pluggy posixpath pprint py_warnings pydatetime pytest re refute_probe reprlib sha1 sha2
    sha256 sha3 sha512 shlex sre sre_compile sre_parse statistics string struct textwrap thread
    threading traceback types typing typing_extensions unicodedata unittest urllib.parse warnings
    weakref weakrefset zlib
    """.split()  # noqa: SIM905
)


class _Counter:
    def __init__(self, setting: Setting) -> None:
        self._owns = setting.owns
        self._own: dict[object, bool] = {}
        self._count(0)

    def _count(self, limit: int) -> None:
        """Start again. A closure is the quickest thing that Python can call for every line."""
        left = limit

        def step(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal left
            left -= 1
            if left < 0:
                left = self._more()
            return step

        self._step = step
        self._steps: Callable[[], int] = lambda: limit - left

    def _is_own(self, frame: FrameType) -> bool:
        name = frame.f_globals.get("__file__")  # Asking for `f_code` would call the audit hooks.
        if type(name) is not str:
            return False
        if name not in self._own:
            self._own[name] = self._owns(name)
        return self._own[name]

    def _enter(self, frame: FrameType, event: str, argument: object) -> Any:
        return self._step if self._is_own(frame) else None

    def _more(self) -> int:
        """How many more steps to count, once those asked for have been."""
        sys.settrace(None)
        return 0


class Meter(_Counter):
    """Watches the tests of the original code."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.chancy = False
        self.ventures = False
        """The test or the project has called a library that could remember it."""
        self._is_counting = True
        self._events = self._depth = 0
        self._candid: dict[object, bool] = {}
        self._count(MAX_STEPS)

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth > 1:
            return
        if sys.gettrace() or sys.getprofile():  # They are someone else's.
            self._is_counting, self.chancy = False, True
            return
        sys.settrace(self._enter if self._is_counting else None)
        sys.setprofile(None if self.chancy else self._listen)

    def __exit__(self, *details: object) -> None:
        self._depth -= 1
        if not self._depth:
            if sys.getprofile() == self._listen:
                sys.setprofile(None)
            if sys.gettrace() == self._enter:
                sys.settrace(None)

    def take(self) -> dict[str, Any]:
        facts = {
            "steps": self._steps() if self._is_counting else None,
            "chancy": self.chancy,
            "contained": self._is_counting and not self.ventures,
        }
        self._count(MAX_STEPS)
        self._events, self._is_counting, self.chancy, self.ventures = 0, True, False, False
        return facts

    def _more(self) -> int:
        self._is_counting = False
        return super()._more()

    def _enter(self, frame: FrameType, event: str, argument: object) -> Any:
        if self._is_own(frame):
            return self._step
        if not (self.ventures or self._is_candid(frame.f_globals.get("__name__"))):
            self.ventures = self._is_called_by_a_test(frame)
        return None

    def _listen(self, frame: FrameType, event: str, function: Any) -> None:
        self._events += 1
        if event != "c_call":
            return
        if (name := function.__name__) in _CHANCE:
            is_it = _CHANCE[name] in (None, getattr(function, "__module__", None))
            caller = str(frame.f_globals.get("__name__"))
            self.chancy |= is_it and not caller.startswith(_BYSTANDERS)
        if not self.ventures and self._is_own(frame):
            owner = function.__self__
            kind = owner if type(owner) is type else type(owner)
            home = owner.__name__ if kind is ModuleType else kind.__module__
            self.ventures = not self._is_candid(home)
        if self.chancy or self._events > MAX_EVENTS:  # The rest goes unseen, so it may be.
            self.chancy = True
            sys.setprofile(None)

    def _is_candid(self, module: object) -> bool:
        if type(module) is not str:
            return True
        if module not in self._candid:
            names = {module, module.lstrip("_").partition(".")[0]}
            file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
            is_made = module.startswith("namedtuple_") or module == "__main__"
            self._candid[module] = is_made or bool(names & _CANDID) or self._own.get(file, False)
        return self._candid[module]

    def _is_called_by_a_test(self, frame: FrameType) -> bool:
        """What pytest and its plugins call of their own accord, they call for every test."""
        caller = frame.f_back
        while caller is not None:
            name = str(caller.f_globals.get("__name__"))
            if name.startswith("_refute_probe"):
                return False
            if self._is_own(caller) or name == "__main__":  # That is a doctest in a text file.
                return True
            caller = caller.f_back
        return False


class Fuse(_Counter):
    """Ends a test that runs far more lines with a bug than without.

    Counting starts only once the test is late, so the many that end on time pay nothing.
    """

    def __init__(
        self, setting: Setting, pulse: Callable[[], Pulse], blown: Callable[[int], None]
    ) -> None:
        """`blown` is called with the limit, once that is passed."""
        super().__init__(setting)
        self._pulse, self._blown = pulse, blown
        self._limit = self._left = 0
        signal.signal(signal.SIGVTALRM, self._start)

    def set(self, delay: float, limit: int) -> None:
        """Count from `delay` processor seconds on. A limit of 0 turns the fuse off."""
        if sys.gettrace() == self._enter:
            sys.settrace(None)
        self._limit = self._left = limit
        _set_timer(signal.ITIMER_VIRTUAL, delay if limit else 0)

    def _start(self, number: int, frame: FrameType | None) -> None:
        if sys.gettrace() is not None or not self._limit:
            return
        self._pulse().note_tracing()
        self._count(self._more())
        while frame is not None:
            frame.f_trace = self._enter(frame, "call", None)
            frame = frame.f_back
        sys.settrace(self._enter)

    def _more(self) -> int:
        """The test gets time for the steps that it takes, or it could never reach its limit."""
        if not self._left:
            sys.settrace(None)
            self._blown(self._limit)
        steps = min(self._left, _STRETCH)
        self._left -= steps
        self._pulse().extend(steps * STEP_SECONDS)
        return steps

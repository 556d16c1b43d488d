"""The line to Refute, and the pulse by which a forked child keeps its parent informed."""

from __future__ import annotations

import json
import mmap
import os
import signal
import struct
from typing import Any

# Bound now, because a test may be mocking any of them when they are needed.
_read, _write, _getpid, _set_timer = os.read, os.write, os.getpid, signal.setitimer
_get_timer = signal.getitimer
_encode, _decode = json.JSONEncoder().encode, json.JSONDecoder().decode

_BEAT = struct.Struct("qqd")
_PULSE_BYTES = 2**16
_TRACED = struct.Struct("?q")
"""At the end of the pulse: whether any test has been traced, and the last that was."""


class Channel:
    """Every process of the probe shares it, but only the youngest is ever speaking."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self.descriptor = descriptor

    def send(self, message: dict[str, Any]) -> None:
        data = (_encode(message) + "\n").encode()
        while data:
            data = data[_write(self.descriptor, data) :]

    def receive(self) -> dict[str, Any] | None:
        """Refute sends nothing more until it has an answer, so nothing is read ahead."""
        chunks = [b""]
        while not chunks[-1].endswith(b"\n"):
            chunks.append(_read(self.descriptor, 2**16))
            if not chunks[-1]:
                return None
        message: dict[str, Any] = _decode(b"".join(chunks).decode())
        return message


class Pulse:
    """Shared memory, which still tells where a child was after it has crashed or been killed."""

    def __init__(self, test: int, seconds: float) -> None:
        self._memory = mmap.mmap(-1, _PULSE_BYTES)
        self._beats = 0
        self._owner = 0
        _BEAT.pack_into(self._memory, 0, 0, test, seconds)

    def adopt(self) -> None:
        self._owner = _getpid()
        self.beat(*self.read()[1:])

    @property
    def is_mine(self) -> bool:
        """False in a process that a test has forked."""
        return self._owner == _getpid()

    def beat(self, test: int, seconds: float) -> None:
        """Start something that may take `seconds` of processor time, or for ever if that is 0."""
        self._beats += 1
        _BEAT.pack_into(self._memory, 0, self._beats, test, seconds)
        _set_timer(signal.ITIMER_PROF, seconds)

    def extend(self, seconds: float) -> None:
        """Give what is under way that much longer."""
        beats, test, allowed = self.read()
        if allowed:
            _BEAT.pack_into(self._memory, 0, beats, test, allowed + seconds)
            _set_timer(signal.ITIMER_PROF, _get_timer(signal.ITIMER_PROF)[0] + seconds)

    def note_tracing(self) -> None:
        _TRACED.pack_into(self._memory, -_TRACED.size, True, self.read()[1])

    def is_traced(self) -> bool:
        return _TRACED.unpack_from(self._memory, -_TRACED.size) == (True, self.read()[1])

    def read(self) -> tuple[int, int, float]:
        beats, test, seconds = _BEAT.unpack_from(self._memory)
        return beats, test, seconds

    def leave(self, result: dict[str, Any]) -> None:
        data = _encode(result).encode() + b"\0"
        self._memory[_BEAT.size : _BEAT.size + len(data)] = data

    def result(self) -> dict[str, Any]:
        data = self._memory[_BEAT.size : self._memory.find(b"\0", _BEAT.size)]
        result: dict[str, Any] = _decode(data.decode() or "{}")
        return result

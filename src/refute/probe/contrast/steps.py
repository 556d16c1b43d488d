"""A script: a list of calls, each of which can be written as a line of Python."""

from __future__ import annotations

import dataclasses
import functools
import marshal
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

VARIABLE = re.compile(r"\b_v\d+_\w*")
"""Such as `_v12_cache`. The last part is what a reader is shown."""
CALL, VALUE, OBSERVATION = "{0}({rest})", "{1}", "{0}"


class Argument(NamedTuple):
    parameter: str
    text: str
    keyword: bool = False
    optional: bool = False


@dataclasses.dataclass(unsafe_hash=True)
class Step:
    """It is never changed, but a frozen one would take three times as long to make."""

    form: str
    """A template: `{0}` is the head, `{1}` the first argument, and `{rest}` all of them."""
    head: str
    arguments: tuple[Argument, ...] = ()
    name: str = ""
    """The variable that gets the result."""
    imports: tuple[str, ...] = ()
    spare: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """The parameters that were not given, with values that they take. "**" is any keyword."""
    methods: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Those of the result, each with the parameters that it needs."""
    entered: tuple[tuple[str, int], ...] = ()
    """The file and first line of each function that ran."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Step:
        frozen: dict[str, Any] = {name: _shared(value) for name, value in fields.items()}
        frozen["arguments"] = tuple(Argument(*parts) for parts in frozen["arguments"])
        return cls(**frozen)

    def to_json(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @functools.cached_property
    def text(self) -> str:
        return _text(self.form, self.head, self.arguments)

    @functools.cached_property
    def uses(self) -> list[str]:
        return VARIABLE.findall(self.text)

    @property
    def is_statement(self) -> bool:
        return self.form.startswith("del ") or " = " in self.form


def with_needs(script: Sequence[Step], kept: Iterable[int]) -> list[Step]:
    """The steps at these places, and those that make the variables which they use."""
    wanted, needed, found = set(kept), set(), []
    for place in reversed(range(len(script))):
        if place in wanted or script[place].name in needed:
            needed.update(script[place].uses)
            found.append(script[place])
    return found[::-1]


@functools.lru_cache(maxsize=2**14)
def _text(form: str, head: str, arguments: tuple[Argument, ...]) -> str:
    ordered = sorted(arguments, key=lambda argument: argument.keyword)
    rest = ", ".join(f"{a.parameter}={a.text}" if a.keyword else a.text for a in ordered)
    return form.format(head, *(a.text for a in arguments), rest=rest)


def _shared(value: Any) -> Any:
    """Thousands of steps have the same long list of methods."""
    return _thawed(marshal.dumps(value, 2)) if isinstance(value, list) else value


@functools.lru_cache(maxsize=4096)
def _thawed(data: bytes) -> Any:
    return _frozen(marshal.loads(data))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value

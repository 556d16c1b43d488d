"""Reads terms and rewrite rules from text."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

from msgspec import Struct

from refute.logic.source import Place, Source, Tokens, unquote
from refute.logic.terms import Term, make

_LEVELS = ("= != < <= > >=", "+ -", "* / %")
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS) for op in ops.split()}


class Hole(Struct, frozen=True):
    """A variable. It is a leaf of the terms of a rule."""

    name: str


class Guard(Struct, frozen=True):
    """The normal form of `term` must match `pattern`. For a plain condition that is `true`."""

    pattern: Hashable
    term: Hashable


class RewriteRule(Struct, frozen=True):
    label: str
    left: Term
    right: Hashable
    guards: tuple[Guard, ...]
    at: Place


class RuleFile(Struct):
    rules: list[RewriteRule] = []
    lazy: dict[tuple[str, int], frozenset[int]] = {}
    """By head and arity: the arguments that are left as they are."""


@lru_cache(maxsize=4)
def parse_rules(text: str, name: str) -> RuleFile:
    """The result is shared, and must not be changed."""
    return _Notation(Source(text, name), ground=False).file()


def parse_term(text: str, name: str = "<term>") -> Any:
    """A term with no variables, so a name in capitals is a constant like any other."""
    notation = _Notation(Source(text, name), ground=True)
    term = notation.term()
    notation.take("end", "the end of the term")
    return term


class _Notation(Tokens):
    def __init__(self, source: Source, *, ground: bool) -> None:
        super().__init__(source)
        self._ground = ground
        self._holes: dict[str, Place] = {}

    def file(self) -> RuleFile:
        file = RuleFile()
        while self.token.kind != "end":
            if self.accept("."):
                self.expect("lazy", "`.lazy`, which is the only directive")
                self._lazy(file)
            else:
                file.rules.append(self._rule())
        return file

    def _lazy(self, file: RuleFile) -> None:
        self.accept("$")
        at, head = self.here, self.take("name", "the head of a term")
        self.expect("(")
        modes: list[str] = []
        while not modes or self.accept(","):
            if self.token.text not in ("_", "lazy"):
                raise self.unexpected("`lazy`, or `_` for an argument that is rewritten first")
            modes.append(self.advance().text)
        self.expect(")")
        if (head, len(modes)) in file.lazy:
            raise at.error(f"the lazy arguments of `{head}` are already declared")
        file.lazy[head, len(modes)] = frozenset(i for i, m in enumerate(modes) if m == "lazy")

    def _rule(self) -> RewriteRule:
        at, label = self.here, ""
        if self.token.kind == "name" and self.peek().text == ":":
            label = self.advance().text
            self.advance()
        left, bound = self._part()
        if not isinstance(left, Term):
            raise at.error("the left side of a rule must have a head, as in `f(X)`")
        self.expect("->")
        right, used = self._part()
        guards: list[Guard] = []
        while self.accept("," if guards else "if"):
            term, needed = self._part()
            pattern: Hashable = True
            fresh: dict[str, Place] = {}
            if self.accept(":="):
                pattern, fresh = term, needed
                term, needed = self._part()
            _require(needed, bound)
            bound |= fresh
            guards.append(Guard(pattern, term))
        _require(used, bound)
        self.expect(".", "the `.` that ends the rule")
        return RewriteRule(label, left, right, tuple(guards), at)

    def _part(self) -> tuple[Hashable, dict[str, Place]]:
        self._holes = {}
        return self.term(), self._holes

    def term(self, level: int = 0) -> Hashable:
        self.nest(1)
        left = self._operand()
        while _PRECEDENCE.get(self.token.text, -1) >= level:
            op = self.advance().text
            left = make(op, (left, self.term(_PRECEDENCE[op] + 1)))
            if _PRECEDENCE[op] == 0 == _PRECEDENCE.get(self.token.text):
                raise self.here.error("comparisons do not chain: add parentheses")
        self.nest(-1)
        return left

    def _operand(self) -> Hashable:
        at, kind = self.here, self.token.kind
        if kind in ("integer", "float"):
            return self._number()
        if kind == "string":
            return unquote(self.advance().text)
        if self.accept("-"):
            if self.token.kind in ("integer", "float"):
                return -self._number()
            return make("-", (0, self.term(len(_LEVELS))))
        if self.accept("("):
            inner = self.term()
            self.expect(")")
            return inner
        if self.accept("["):
            return self._list()
        marked = self.accept("$")
        name = self.take("name", "a term")
        if self.accept("("):
            args = self._terms(")")
            self.expect(")", "`,` or `)`")
            return make(name, tuple(args))
        if name in ("true", "false") and not marked:
            return name == "true"
        if self._ground or marked or not (name[0].isupper() or name[0] == "_"):
            return make(name, ())
        self._holes.setdefault(name, at)
        return Hole(name)

    def _number(self) -> int | float:
        return self.integer() if self.token.kind == "integer" else float(self.advance().text)

    def _terms(self, closer: str) -> list[Hashable]:
        terms = [] if self.token.text == closer else [self.term()]
        while terms and self.accept(","):
            terms.append(self.term())
        return terms

    def _list(self) -> Hashable:
        items = self._terms("]")
        rest = self.term() if items and self.accept("|") else make("nil", ())
        self.expect("]", "`,`, `|` or `]`")
        for item in reversed(items):
            rest = make("cons", (item, rest))
        return rest


def _require(used: dict[str, Place], bound: dict[str, Place]) -> None:
    for name, at in used.items():
        if name == "_" or name not in bound:
            raise at.error(
                f"nothing gives `{name}` a value",
                f"Match it on the left side or in an earlier guard. A constant is `${name}`.",
            )

"""Loads `semantics.rw`, and gives it its primitives."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from refute.logic import LimitExceeded, Rewriter, Term
from refute.tla.certify import contexts
from refute.tla.certify.contexts import Context, Contexts
from refute.tla.certify.encoding import Encoding
from refute.tla.certify.values import (
    FF,
    OPERATIONS,
    TT,
    Function,
    Order,
    PowerSet,
    is_exact,
    sequence,
    subsets_in_order,
    truth,
    undefined,
)
from refute.tla.model import Model

RULES = Path(__file__).with_name("semantics.rw")
_NIL = Term("nil")
_CHECK_EVERY = 2000


class Unfinished(Exception):
    """The second semantics has no answer. The argument says why."""


class Semantics:
    def __init__(
        self, model: Model, spellings: Mapping[str, int], steps: int, checkpoint: Callable[[], None]
    ) -> None:
        self.encoding, self.contexts, self.order = Encoding(model), Contexts(), Order(spellings)
        self._budget = self._steps_left = steps
        self._checkpoint = checkpoint
        self._calls = 0
        self._rewriter = Rewriter.from_file(RULES, primitives=self._primitives(), max_steps=steps)

    def limit_to(self, steps: int) -> None:
        self._steps_left -= self._budget - steps
        self._budget = steps

    def normalise(self, head: str, *args: Any) -> Any:
        why = f"it reached its limit of {self._budget:,} steps"
        try:
            result = self._rewriter.normalise(Term(head, *args))
        except LimitExceeded:
            raise Unfinished(why) from None
        except OverflowError:
            raise Unfinished("a set is too large for it") from None
        self._steps_left -= self._rewriter.steps
        return result

    def _watch(self) -> None:
        self._calls += 1
        if self._calls % _CHECK_EVERY == 0:
            self._checkpoint()
        if self._rewriter.steps > self._steps_left:
            raise LimitExceeded("out of steps")

    def _primitives(self) -> dict[str, Callable[..., Any]]:
        pool, body = self.contexts, self.encoding.body

        def bind(context: Context, pattern: Any, value: Any) -> Context:
            self._watch()
            return pool.bind(context, pattern, value)

        def enter(route: Any, context: Context) -> Context:
            self._watch()
            return pool.enter(route, context)

        def read(context: Context, symbol: int) -> Any:
            found = contexts.meaning(context, symbol)
            if type(found) is Term and found.head == "thunk":
                return Term("e", found.args[0], pool.with_names(context, found.args[1]))
            return found

        return {
            "bind": bind,
            "enter": enter,
            "read": read,
            "meaning": contexts.meaning,
            "primed": pool.primed,
            "stateless": pool.stateless,
            "call": pool.call,
            "with_names": pool.with_names,
            "with_next": pool.with_next,
            "with_now": pool.with_now,
            "bind_two": lambda c, two, a, b: bind(bind(c, two[0], a), two[1], b),
            "seeking": pool.seeking,
            "stand_in": lambda symbol: f"instance {symbol}",
            "is_sought": lambda c, s: s in self.encoding.variables and contexts.is_sought(c, s),
            "names": lambda context: context.names,
            "next": lambda context: context.next,
            "variable": lambda context, number: context.now.table.get(number, _UNSET),
            "is_named": lambda c, symbol: contexts.find(c.names.table, symbol) is not None,
            "is_temporal": lambda term, context: self._is_temporal(term, context.names),
            "run": lambda expr, context: Term("e", body(expr), context),
            "at_body": lambda expr, context: Term("at", body(expr), context),
            "do": _do,
            "do_exactly": _do_exactly,
            "do_all": _do_all,
            "items": self._items,
            "more_items": _more_items,
            "base_of": lambda s: s.base if type(s) is PowerSet else False,
            "as_sequence": lambda s: (
                sequence(self.order.sorted(s)) if type(s) is frozenset else _doubt(s)
            ),
            "outputs": lambda f: _list(set(f.table.values())) if type(f) is Function else _doubt(f),
            "in_order": _in_order,
            **_FINITE_CASES,
            **_WAYS,
        }

    def _items(self, elements: Any) -> Term:
        if type(elements) is PowerSet:
            return _more_items(subsets_in_order(self.order.sorted(elements.base)), 0)
        return (
            _list(self.order.sorted(elements)) if type(elements) is frozenset else _doubt(elements)
        )

    def _is_temporal(self, term: Term, names: Function) -> bool:
        if self.encoding.is_temporal(term):
            return True
        meanings = (contexts.find(names.table, symbol) for symbol in self.encoding.names_in(term))
        thunks = (m.args for m in meanings if type(m) is Term and m.head == "thunk")
        return any(self._is_temporal(*thunk) for thunk in thunks)


_UNSET = undefined("a variable has no value")


def _doubt(value: Any) -> Term:
    return Term("doubt", value)


def _list(values: Iterable[Any]) -> Term:
    result = _NIL
    for value in reversed(list(values)):
        result = Term("cons", value, result)
    return result


def _more_items(elements: Any, taken: int) -> Term:
    """A list that is made as it is read. The rewriter remembers each cell that it has made."""
    first = next(elements, None)
    return _NIL if first is None else Term("cons", first, Term("more_items", elements, taken + 1))


def _in_order(function: Any) -> Term:
    if type(function) is not Function or OPERATIONS["is_sequence"](function) is FF:
        return _doubt(function)
    return _list(function.table[place + 1] for place in range(len(function.table)))


def _do(name: str, *operands: Any) -> Any:
    for operand in operands:
        if not is_exact(operand):
            return Term(
                "do_exactly", name, *(o if is_exact(o) else Term("exact", o) for o in operands)
            )
    try:
        return OPERATIONS[name](*operands)
    except OverflowError:
        return undefined("a set is too large to list")
    except (TypeError, AttributeError, LookupError, ZeroDivisionError):
        return undefined(f"{name.lstrip('_$')} is applied outside its domain")


def _do_exactly(name: str, *operands: Any) -> Any:
    return next((o for o in operands if not is_exact(o)), None) or _do(name, *operands)


def _do_all(name: str, rest: Term) -> Any:
    operands = []
    while rest.args:
        operand, rest = rest.args
        operands.append(operand)
    return _do(name, *operands)


def _on_sets(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: operation(a, b) if type(a) is type(b) is frozenset else None


def _applied(function: Any, key: Any) -> Any:
    if type(function) is Function and is_exact(key):
        return function.table.get(key, undefined("a key is outside a domain"))
    return None


def _patched(function: Any, key: Any, value: Any) -> Any:
    return _do("put", function, key, value) if type(function) is Function else None


# Where their operands are finite already, these answer before the rules of the same name.
_FINITE_CASES: dict[str, Callable[..., Any]] = {
    "exact": lambda value: value if is_exact(value) else None,
    "member": lambda v, s: truth(v in s) if type(s) is frozenset and is_exact(v) else None,
    "within": _on_sets(lambda a, b: truth(a <= b)),
    "cup_of": _on_sets(frozenset.union),
    "cap_of": _on_sets(frozenset.intersection),
    "minus_of": _on_sets(frozenset.difference),
    "applied": _applied,
    "patched": _patched,
}


def _has_a_way(ways: frozenset[Any]) -> Term:
    return TT if any(type(way) is Function for way in ways) else next(iter(ways), FF)


_WAYS: dict[str, Callable[..., Any]] = {
    "no_way": frozenset,
    "only": lambda way: frozenset((way,)),
    "pooled": frozenset.union,
    "listed": _list,
    "has_a_way": _has_a_way,
}

"""Whether an edit lies in an expression that can be worked out, both ways, without any effect."""

import ast
import copy
import functools
import itertools
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from refute.probe.shadows import CODEC_WORDS, FUNCTIONS
from refute.source.sites import Function

_METHODS = {
    name for kind in (str, bytes, int, float, tuple) for name in dir(kind) if name[0] != "_"
}
_CHOICES = (ast.BoolOp, ast.IfExp)
_PARTS = (ast.Slice, ast.keyword)
_OPERATIONS = (
    *(ast.BinOp, ast.Call, ast.Compare, ast.Subscript, ast.UnaryOp, *_CHOICES, *_PARTS),
    *(ast.FormattedValue, ast.JoinedStr, ast.Tuple),
)
_UNRULY = (ast.Pow, ast.LShift, ast.Invert, ast.Store, ast.Del)
"""The first two can take for ever, and the third can warn."""
_PARSING = threading.Lock()
"""Neither the parser nor the warning filters are safe for two threads."""


class Pair(NamedTuple):
    node: ast.expr
    """The original expression, with its place in the file."""
    names: str
    """A lambda that gives the value of each name in it, as it is or as it is edited."""
    source: str
    """A lambda that gives both values, from the operands."""
    operands: list[tuple[int, list[str]]]
    """For each, the place of its name, and the attributes that follow."""
    codec_words: list[int]
    """The operands that name a codec or a handler of errors."""


class _Impure(Exception):
    pass


def pair(old: str, new: str) -> Pair | None:
    """From two versions of a file, or of a part of it, which differ in one place."""
    try:
        path = list(_descent(_parse(old), _parse(new)))
        lineage = [before for before, _ in path]
        found = None
        while path:
            before, after = path.pop()
            if isinstance(before, ast.expr) and isinstance(after, ast.expr):
                found = _pair(before, after, lineage[: len(path)]) or found
            # An operation further out may hide the difference, as `x > 0` can one in `0`.
            if not path or not _is_operation(path[-1][0]) or isinstance(path[-1][0], _CHOICES):
                break
    except (SyntaxError, ValueError, RecursionError):
        return None
    return found


@functools.lru_cache(maxsize=4)
def _parse(source: str) -> ast.Module:
    with _PARSING, warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def _descent(old: ast.AST, new: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Down to the least nodes that hold all of the difference."""
    yield old, new
    differing = list(itertools.islice(_differences(old, new), 2))
    if len(differing) == 1 and differing[0]:
        yield from _descent(*differing[0])


def _differences(old: ast.AST, new: ast.AST) -> Iterator[tuple[ast.AST, ast.AST] | None]:
    """Each pair of children that differ, or None for any other difference."""
    if type(old) is not type(new):
        yield None
        return
    for name, was in ast.iter_fields(old):
        now = getattr(new, name, None)
        are_lists = isinstance(was, list) and isinstance(now, list) and len(was) == len(now)
        for one, other in zip(was, now, strict=True) if are_lists else [(was, now)]:  # type: ignore[arg-type]
            if isinstance(one, ast.AST) and isinstance(other, ast.AST):
                if any(True for _ in _differences(one, other)):
                    yield one, other
            elif isinstance(one, list) or repr(one) != repr(other):
                yield None


def _is_operation(node: ast.AST) -> bool:
    return isinstance(node, (*_OPERATIONS, ast.Attribute))


def _pair(old: ast.expr, new: ast.expr, lineage: Sequence[ast.AST]) -> Pair | None:
    if isinstance(old, (*_PARTS, ast.FormattedValue)) or _is_callee(old, lineage):
        return None
    if any(isinstance(outer, ast.JoinedStr | ast.pattern) for outer in lineage):
        return None
    translator = _Translator(lineage)
    try:
        sides = [ast.unparse(translator.translate(side)) for side in (old, new)]
    except _Impure:
        return None
    names = list(dict.fromkeys(name for name, *_ in translator.operands))
    if not names or _is_in_a_class_body([*lineage, old]):
        return None
    form = "(not ({}), not ({}))" if _is_condition(old, lineage) else "(({}), ({}))"
    parameters = ", ".join(f"_{place}" for place in range(len(translator.operands)))
    operands = [(names.index(name), rest) for name, *rest in translator.operands]
    source = f"lambda {parameters}: {form.format(*sides)}"
    return Pair(old, f"lambda: [{', '.join(names)}]", source, operands, translator.codec_words)


class _Translator:
    """Puts a parameter in place of each name, with its attributes."""

    def __init__(self, lineage: Sequence[ast.AST]) -> None:
        self.operands: list[tuple[str, ...]] = []
        self.codec_words: list[int] = []
        classes = [outer.name for outer in lineage if isinstance(outer, ast.ClassDef)]
        self._prefix = f"_{classes[-1].lstrip('_')}" if classes and classes[-1].strip("_") else ""

    def translate(self, node: ast.AST) -> ast.AST:
        if isinstance(getattr(node, "ctx", None), _UNRULY) or isinstance(node, _UNRULY):
            raise _Impure
        if isinstance(node, ast.Name | ast.Attribute):
            return ast.Name(f"_{self._operand(node)}")
        if isinstance(node, ast.expr) and not isinstance(node, (*_OPERATIONS, ast.Constant)):
            raise _Impure
        made = copy.copy(node)
        for name, value in ast.iter_fields(node):
            if isinstance(node, ast.Call) and name == "func":
                setattr(made, name, self._callee(node))
            elif isinstance(value, list):
                setattr(made, name, [self.translate(part) for part in value])
            elif isinstance(value, ast.AST):
                setattr(made, name, self.translate(value))
        return made

    def _callee(self, call: ast.Call) -> ast.AST:
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        match call.func:
            case ast.Name(id=name) if name in FUNCTIONS and (name != "str" or len(given) == 1):
                return self.translate(call.func)
            case ast.Attribute(value=owner, attr=method) if method in _METHODS:
                for word in given if method in ("decode", "encode") else ():
                    if not isinstance(word, ast.Constant):
                        self.codec_words.append(self._operand(word))
                    elif word.value not in CODEC_WORDS:
                        raise _Impure
                return ast.Attribute(self.translate(owner), method)  # type: ignore[arg-type]
        raise _Impure

    def _operand(self, node: ast.AST) -> int:
        words: list[str] = []
        while isinstance(node, ast.Attribute):
            is_private = node.attr.startswith("__") and not node.attr.endswith("__")
            words.insert(0, self._prefix * is_private + node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            raise _Impure
        if (operand := (node.id, *words)) not in self.operands:
            self.operands.append(operand)
        return self.operands.index(operand)


def _is_in_a_class_body(lineage: Sequence[ast.AST]) -> bool:
    """A lambda there would not see the names that the expression does."""
    for outer, inner in reversed(list(itertools.pairwise(lineage))):
        if isinstance(outer, ast.ClassDef):
            return True
        if isinstance(outer, Function) and isinstance(inner, ast.stmt):
            break
    return False


def _is_callee(node: ast.expr, lineage: Sequence[ast.AST]) -> bool:
    return isinstance(lineage[-1], ast.Call) and lineage[-1].func is node


def _is_condition(node: ast.AST, lineage: Sequence[ast.AST]) -> bool:
    """Whether nothing but its truth is used."""
    for outer in reversed(lineage):
        match outer:
            case ast.If() | ast.While() | ast.IfExp() | ast.Assert():
                return outer.test is node
            case ast.comprehension():
                return node in outer.ifs
            case ast.UnaryOp(op=ast.Not()):
                return True
            case ast.BoolOp():
                node = outer
            case _:
                break
    return False

"""Sites: the pieces of a file that each run as a whole or not at all, and a copy that logs them."""

import ast
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from refute.source.edits import Edit
from refute.source.python import PythonFile

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
_Insertion = tuple[int, int, int, bytes]
"""An offset, two keys that order what goes in there, and the text."""

_SIMPLE = (
    ast.Assert,
    ast.AnnAssign,
    ast.Assign,
    ast.AugAssign,
    ast.Break,
    ast.Continue,
    ast.Delete,
    ast.Expr,
    ast.Pass,
    ast.Raise,
    ast.Return,
)
_NOT_RUN = frozenset({"annotation", "returns", "type_params", "pattern", "type"})

# Binds `__refute__` in any process that loads the file, even a child with no environment.
_BIND = """import builtins, mmap, os
fd = os.open({!a}, os.O_RDWR)
builtins.__refute__ = mmap.mmap(fd, 0).__setitem__
os.close(fd)"""


@dataclass(frozen=True, slots=True)
class Visit:
    """A node that runs, and what is around it."""

    node: ast.expr | ast.stmt
    ancestors: tuple[ast.AST, ...]
    """From the module down to the node's parent."""
    site: ast.expr | ast.stmt
    """The node cannot start to run unless this has."""

    @property
    def definitions(self) -> list[Definition]:
        return [node for node in self.ancestors if isinstance(node, Definition)]

    @property
    def is_default(self) -> bool:
        """Whether the node is a constant that is the default of a module's function or a method."""
        parent = self.ancestors[-1]
        owned = isinstance(parent, ast.arguments) and isinstance(self.ancestors[-2], Function)
        return owned and isinstance(self.node, ast.Constant) and not self.in_function

    @property
    def in_function(self) -> bool:
        """Whether the node runs when a function is called. A default or a decorator does not."""
        return any(
            (isinstance(outer, Function) and isinstance(inner, ast.stmt))
            or (isinstance(outer, ast.Lambda) and inner is outer.body)
            for outer, inner in itertools.pairwise((*self.ancestors, self.node))
        )


def visits(tree: ast.Module) -> Iterator[Visit]:
    """Each simple statement and expression, but not docstrings, types or parts of f-strings."""
    return _children(tree, (), None)


def _children(
    parent: ast.AST, above: tuple[ast.AST, ...], site: ast.expr | ast.stmt | None
) -> Iterator[Visit]:
    ancestors = (*above, parent)
    for field, value in ast.iter_fields(parent):
        if field in _NOT_RUN:
            continue
        for index, node in enumerate(value if isinstance(value, list) else [value]):
            if isinstance(node, ast.stmt):
                if not isinstance(node, _SIMPLE):
                    if type(node).__name__ != "TypeAlias":
                        yield from _children(node, ancestors, None)
                elif not _is_bare_constant(node):
                    yield Visit(node, ancestors, node)
                    yield from _children(node, ancestors, node)
            elif isinstance(node, ast.expr) and _is_value(node):
                own = node if site is None or _is_conditional(parent, field, index) else site
                yield Visit(node, ancestors, own)
                if type(node).__name__ not in ("JoinedStr", "TemplateStr"):
                    yield from _children(node, ancestors, own)
            elif isinstance(node, ast.AST):
                yield from _children(node, ancestors, site)


def opener(block: Sequence[ast.stmt]) -> ast.expr | ast.stmt | None:
    """A site that starts to run whenever the block does, if it has one."""
    for node in block:
        match node:
            case ast.If(test=first) | ast.While(test=first) | ast.Match(subject=first):
                return first
            case ast.For(iter=first) | ast.AsyncFor(iter=first):
                return first
            case ast.With(items=items) | ast.AsyncWith(items=items):
                return items[0].context_expr
            case ast.Try() | ast.TryStar():
                return opener(node.body)
        if isinstance(node, _SIMPLE) and not _is_bare_constant(node):
            return node
    return None


def _is_value(node: ast.expr) -> bool:
    """Whether the node can stand in parentheses as an operand."""
    if isinstance(node, ast.Starred | ast.Slice):
        return False
    return isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def _is_conditional(parent: ast.AST, field: str, index: int) -> bool:
    """Whether this child may run later than its parent, or never."""
    match parent:
        case ast.BoolOp():
            return index > 0
        case ast.IfExp() | ast.Assert():
            return field != "test"
        case ast.Lambda() | ast.comprehension():
            return True
        case ast.GeneratorExp() | ast.ListComp() | ast.SetComp() | ast.DictComp():
            return True
    return False


def _is_bare_constant(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def instrument(
    file: PythonFile, sites: Sequence[ast.expr | ast.stmt], first: int, marks: str
) -> bytes:
    """A copy of the file that sets bytes of the file `marks`: `first` as it loads, and those after
    it as each of `sites` starts.

    The marks are in the source rather than in a trace function so that threads and child
    processes leave them too, whatever their folder or environment.
    """
    insertions: list[_Insertion] = []
    for number, node in enumerate(sites, first + 1):
        start, end = file.start(node), file.end(node)
        if isinstance(node, ast.stmt):
            insertions.append((start, 2, 0, b"__refute__(%d,1);" % number))
        else:
            insertions.append((start, 3, -end, b"(__refute__(%d,1) or (" % number))
            insertions.append((end, 0, 0, b"))"))
    bind = binding("__refute__", _BIND.format(marks))
    return _inserted(file, insertions, f"{bind};__refute__({first},1)")


def binding(name: str, code: str) -> str:
    """A statement that runs `code` unless `name` is a built-in yet, and binds no name itself."""
    builtins = "__import__('builtins')"
    return f"{name!a} in {builtins}.__dict__ or {builtins}.exec({code!a},{{}})"


def guard(file: PythonFile, guards: Iterable[tuple[ast.expr, str]], statement: str) -> bytes:
    """A copy that runs `statement` as it loads, and each guard just before its expression."""
    insertions: list[_Insertion] = []
    for node, code in guards:
        start, end = file.start(node), file.end(node)
        insertions.append((start, 3, -end, f"(({code}) and None or (".encode()))
        insertions.append((end, 0, 0, b"))"))
    return _inserted(file, insertions, statement)


def _inserted(file: PythonFile, insertions: list[_Insertion], statement: str) -> bytes:
    offset, prelude = _prelude(file, statement.encode())
    insertions.append((offset, 1, 0, prelude))
    return file.edited(Edit(at, at, text) for at, _, _, text in sorted(insertions))


def _prelude(file: PythonFile, statement: bytes) -> tuple[int, bytes]:
    """Place a statement as early as it may stand, moving no line if that can be helped."""
    body = file.tree.body
    header = [node for node in body if is_future_import(node)]
    header = header or [node for node in body[:1] if _is_bare_constant(node)]
    if header:
        return file.end(header[-1]), b";" + statement
    if isinstance(body[0], (*_SIMPLE, ast.Import, ast.ImportFrom)):
        return file.start(body[0]), statement + b";"
    return file.line_start(first_line(file, body[0])), statement + b"\n"


def is_future_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def first_line(file: PythonFile, node: ast.stmt) -> int:
    """The line on which a statement begins, counting its decorators."""
    if not isinstance(node, Definition) or not node.decorator_list:
        return node.lineno
    line = node.decorator_list[0].lineno
    while not file.lines[line - 1].lstrip().startswith(b"@"):
        line -= 1
    return line

"""The rule engine: Datalog in Soufflé's syntax, term rewriting, and modal queries.

    program = Program.from_file("rules.dl")
    base = KnowledgeBase(program)
    base.add("edge", [(1, 2), (2, 1)])
    base.run()
    base.rows("path")

After `.decl part(node: number, least: number)`, the directive `.scc part(edge)` fills `part`
with each node of `edge` and the least node of its strongly connected component.
"""

from typing import TYPE_CHECKING

from refute.lazy import lazily
from refute.logic.functors import LimitExceeded
from refute.logic.knowledge import KnowledgeBase
from refute.logic.program import Program
from refute.logic.terms import Term

if TYPE_CHECKING:
    from refute.logic.modal import Frame, Trace
    from refute.logic.rewriting.notation import parse_term
    from refute.logic.rewriting.rewriter import Rewriter

__all__ = [
    "Frame",
    "KnowledgeBase",
    "LimitExceeded",
    "Program",
    "Rewriter",
    "Term",
    "Trace",
    "parse_term",
]

# Every verdict needs forward chaining, and soon. The rest is imported when first used.
_LAZY = {
    "Frame": "modal",
    "Trace": "modal",
    "parse_term": "rewriting.notation",
    "Rewriter": "rewriting.rewriter",
}

if not TYPE_CHECKING:
    __getattr__ = lazily(__name__, _LAZY)

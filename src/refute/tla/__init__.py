"""The TLA+ model checker."""

from typing import TYPE_CHECKING

from refute.lazy import lazily

if TYPE_CHECKING:
    from refute.tla.checking import check

__all__ = ["check"]

if not TYPE_CHECKING:  # Finding models, as the pytest plugin does, should not load the engine.
    __getattr__ = lazily(__name__, {"check": "checking"})

"""Tests as obligations that a model implies."""

from typing import TYPE_CHECKING

from refute.lazy import lazily

if TYPE_CHECKING:
    from refute.blueprint.checking import check
    from refute.blueprint.discharge import obligations
    from refute.blueprint.driving import drive
    from refute.blueprint.emitting import emit
    from refute.blueprint.scoring import mutate

__all__ = ["check", "drive", "emit", "mutate", "obligations"]

_HOMES = {
    "check": "checking",
    "drive": "driving",
    "emit": "emitting",
    "mutate": "scoring",
    "obligations": "discharge",
}

if not TYPE_CHECKING:  # `refute test` reads blueprints, and needs no model checker for that.
    __getattr__ = lazily(__name__, _HOMES)

"""Runs every engine that applies to a project, and gives one report."""

from typing import TYPE_CHECKING

from refute.lazy import lazily

if TYPE_CHECKING:
    from refute.review.reviewing import review

__all__ = ["review"]

if not TYPE_CHECKING:  # The process of a part needs only that part's engine.
    __getattr__ = lazily(__name__, {"review": "reviewing"})

"""Accepting or rejecting a proposal, whoever made it, and running a finding again.

A proposer hands over plain data. Only a gate writes, and only what it has accepted.
"""

from typing import TYPE_CHECKING

from refute.gates.replaying import replay
from refute.gates.verdict import Verdict
from refute.lazy import lazily

if TYPE_CHECKING:
    from refute.gates.bugs import verify_bug
    from refute.gates.claims import verify_claim
    from refute.gates.fixes import verify_fix
    from refute.gates.revision import Replacement
    from refute.gates.specs import verify_repair, verify_spec
    from refute.gates.tests import verify_test

__all__ = [
    "Replacement",
    "Verdict",
    "replay",
    "verify_bug",
    "verify_claim",
    "verify_fix",
    "verify_repair",
    "verify_spec",
    "verify_test",
]
_HOMES = {
    "Replacement": "revision",
    "verify_bug": "bugs",
    "verify_claim": "claims",
    "verify_fix": "fixes",
    "verify_repair": "specs",
    "verify_spec": "specs",
    "verify_test": "tests",
}

if not TYPE_CHECKING:  # Each gate loads its own engines, which the others do not need.
    __getattr__ = lazily(__name__, _HOMES)

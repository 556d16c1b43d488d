"""Which fixtures outlive a test and could hold something for the next."""

from __future__ import annotations

import sys
from typing import Any

from .direct import IDLE

_CLASS_HOOKS = ("setUpClass", "tearDownClass")


def is_lasting(fixturedef: Any, request: Any) -> bool:
    """pytest and its plugins make some wide fixtures that do nothing in most projects."""
    if fixturedef.scope == "function":
        return False
    home = str(fixturedef.func.__module__)
    if home == "_pytest.unittest":
        found = (
            getattr(getattr(request.cls, name, None), "__func__", None) for name in _CLASS_HOOKS
        )
        usual = vars(sys.modules["unittest"].TestCase)
        return [*found] != [usual[name].__func__ for name in _CLASS_HOOKS]
    return "xunit" in fixturedef.argname or not home.startswith(("_pytest.", *IDLE))

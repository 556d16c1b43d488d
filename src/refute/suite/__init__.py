"""Running the user's test suites in confined copies of the project, and judging what they show."""

from typing import TYPE_CHECKING

from refute.lazy import lazily
from refute.suite.detection import has_pytest_suite

if TYPE_CHECKING:
    from refute.suite.testing import run_tests

__all__ = ["has_pytest_suite", "run_tests"]

if not TYPE_CHECKING:  # Other engines use parts of this package, and need not load all of it.
    __getattr__ = lazily(__name__, {"run_tests": "testing"})

"""Linear algebra that gives the same bytes however many cores a machine has."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def single_threaded() -> Iterator[None]:
    """Threads change the rounding. They also gain little on products this small, and spin on a busy machine."""
    # SciPy has a BLAS of its own, and only one that is loaded can be limited.
    import scipy.linalg  # noqa: F401

    with threadpool_limits(1, "blas"):
        yield

"""What berth.torch and berth.jax share."""

from typing import Any, NamedTuple

from ._errors import InputError

# The others would change the matrix that is differentiated, or are the framework's to give.
OPTIONS = frozenset(
    (
        "method threads memory_limit precision ordering expected_factorisations expected_solves "
        "pivoting pivot_threshold refinement_steps preconditioner tolerance iteration_limit restart"
    ).split()
)


class CacheInfo(NamedTuple):
    """How many solvers are kept, and how much has been done since the cache was cleared."""

    solvers: int
    analyses: int
    factorisations: int


def checked(options: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    """In a form that can be hashed."""
    if unknown := options.keys() - OPTIONS:
        raise TypeError(f"{min(unknown)!r} is not among the options {', '.join(sorted(OPTIONS))}")
    if options.get("method") in ("ilu0", "ic0"):
        raise InputError("an incomplete factor does not solve the system that is differentiated")
    return tuple(sorted(options.items()))


def require_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"the matrix has the shape {shape}, but must be square")


def require_rows(shape: tuple[int, ...], rows: int) -> None:
    if len(shape) not in (1, 2) or shape[0] != rows:
        raise InputError(f"b has the shape {shape}, but must be a vector or matrix of {rows} rows")

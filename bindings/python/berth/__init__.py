"""Which GPUs work, what fits on them, and sparse systems solved on any of them."""

from ._command import devices, fit
from ._errors import Error, InputError, OutOfMemoryError, SingularError
from ._solver import Solver, Statistics, solve

__all__ = [
    "Error",
    "InputError",
    "OutOfMemoryError",
    "SingularError",
    "Solver",
    "Statistics",
    "devices",
    "fit",
    "solve",
]

"""Which GPUs work, what fits on them, and sparse systems solved on any of them."""

import importlib
from types import ModuleType

from . import ipopt
from ._command import devices, fit
from ._core import version as __version__
from ._errors import (
    DeviceError,
    Error,
    InputError,
    NotConvergedError,
    OutOfMemoryError,
    SingularError,
    SingularWarning,
)
from ._functions import schur, solve
from ._options import Options, Statistics
from ._solver import Solver

__all__ = [
    "DeviceError",
    "Error",
    "InputError",
    "NotConvergedError",
    "Options",
    "OutOfMemoryError",
    "SingularError",
    "SingularWarning",
    "Solver",
    "Statistics",
    "__version__",
    "devices",
    "fit",
    "ipopt",
    "schur",
    "solve",
]


def __getattr__(name: str) -> ModuleType:
    """These load on first use, since each imports a large package."""
    if name in ("cvxpy", "jax", "scipy", "scs", "torch"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

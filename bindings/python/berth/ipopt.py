"""Berth as the linear solver of an unpatched Ipopt."""

from pathlib import Path

from ._errors import Error

__all__ = ["options"]


def options() -> dict[str, str]:
    """The options of Ipopt that select Berth, for CasADi, cyipopt, Pyomo or CVXPY."""
    library = Path(__file__).with_name("libberth-ma97.so")
    if not library.exists():
        raise Error("this package has no library for Ipopt, which is built for Linux only")
    return {"linear_solver": "ma97", "hsllib": str(library), "ma97_scaling": "none"}

"""Berth as a solver for CVXPY: `problem.solve(solver=berth.cvxpy.Berth())`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy.settings as names
import numpy as np
from cvxpy.reductions.solvers.conic_solvers import scs_conif

from . import scs


@dataclass
class Workspace:
    """What a problem keeps between solves. A new b or c alone keeps the factor."""

    solver: scs.SCS
    matrices: list[Any]
    cone: dict[str, Any]
    settings: dict[str, Any]
    guess: dict[str, Any]


def _is_same(a: Any, b: Any) -> bool:
    if a is None or b is None:
        return a is b
    parts = ("shape", "indptr", "indices", "data")
    return all(np.array_equal(getattr(a, part), getattr(b, part)) for part in parts)


def _to_settings(options: dict[str, Any], verbose: bool) -> dict[str, Any]:
    """CVXPY gives SCS tighter tolerances than its own, and one name for both."""
    settings = {"eps_abs": 1e-5, "eps_rel": 1e-5, "verbose": bool(verbose)} | options
    if "eps" in settings:
        settings["eps_abs"] = settings["eps_rel"] = settings.pop("eps")
    if "use_indirect" in settings:
        settings["linear_solver"] = "cpu_indirect" if settings.pop("use_indirect") else "auto"
    settings.pop("use_quad_obj", None)
    return settings


class Berth(scs_conif.SCS):  # type: ignore[misc, unused-ignore]
    """It takes SCS's problems and settings, and those that berth.scs adds. Settings given here are
    the defaults of each solve."""

    REQUIRED_MODULES = ("berth",)
    REQUIRES_CONSTR = False
    STATUS_MAP = scs_conif.SCS.STATUS_MAP | {scs.SOLVED_INACCURATE: names.USER_LIMIT}

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self._defaults = settings

    def __eq__(self, other: object) -> bool:
        """CVXPY compiles a problem again, and forgets its warm start, for an unequal solver."""
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.name())

    def name(self) -> str:
        return "BERTH"

    def import_solver(self) -> None:
        """SCS itself is not needed."""

    def supports_quad_obj(self) -> bool:
        return True

    def solve_via_data(
        self,
        data: dict[str, Any],
        warm_start: bool,
        verbose: bool,
        solver_opts: dict[str, Any],
        solver_cache: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        settings = _to_settings(self._defaults | solver_opts, verbose)
        cone = scs_conif.dims_to_solver_dict(data[self.DIMS])  # type: ignore[no-untyped-call, unused-ignore]
        matrices = [None if m is None else m.tocsc() for m in (data[names.A], data.get(names.P))]
        b, c = data[names.B], data[names.C]
        cache = {} if solver_cache is None else solver_cache
        last: Workspace | None = cache.pop(self.name(), None)
        last = last if warm_start and last and last.cone == cone else None
        guess = last.guess if last else {}
        if last and last.settings == settings and all(map(_is_same, last.matrices, matrices)):
            solver = last.solver
            solver.update(b, c)
        else:
            last = None  # frees its device memory first
            problem = {"A": matrices[0], "P": matrices[1], "b": b, "c": c}
            solver = scs.SCS(problem, cone, **settings)
        result = solver.solve(bool(guess), **guess)
        if result["info"]["status_val"] == scs.SOLVED:
            guess = {name: result[name] for name in "xys"}
        cache[self.name()] = Workspace(solver, matrices, cone, settings, guess)
        return result

"""The interface of SCS 3's Python package, on Berth's conic solver: `from berth import scs`.

It minimises x'Px / 2 + c'x subject to Ax + s = b, with s in a product of cones. Besides SCS's
settings it takes `device`, `threads` and `memory_limit`, as berth.Solver does.
"""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from . import _conic_data as convert
from . import _core
from ._conic_data import LinearSolver as LinearSolver
from ._conic_data import Vector
from ._errors import InputError
from ._lock import SolverLock

__version__ = "3.4.0"  # of the interface
__sizeof_int__ = 4
__sizeof_float__ = 8

# The values of info["status_val"].
SOLVED_INACCURATE = 2
SOLVED = 1
UNFINISHED = 0
UNBOUNDED = -1
INFEASIBLE = -2
INDETERMINATE = -3
FAILED = -4
SIGINT = -5
UNBOUNDED_INACCURATE = -6
INFEASIBLE_INACCURATE = -7

SOLVE_SETTINGS = frozenset(convert.SOLVE_TYPES)
SETUP_SETTINGS = frozenset(convert.SETUP_TYPES)

Info = dict[str, Any]
LOGGED = ("iter", "res_pri", "res_dual", "gap", "pobj", "dobj", "scale", "solve_time")
ITERATIONS_BETWEEN_LINES = 250
LARGEST_BLOCK_WITHOUT_LAPACK = 32


def _address(array: Any) -> Any:
    return array.ctypes.data if isinstance(array, np.ndarray) else array or 0


def _lend_lapack() -> None:
    """SciPy's is there wherever the package is."""
    from scipy.linalg import cython_blas, cython_lapack

    _core.lend_lapack(cython_lapack.__pyx_capi__["dsyevd"], cython_blas.__pyx_capi__["dsyrk"])


def _print_line(info: Info) -> None:
    if info["iter"] == 1:
        print(f"Berth {_core.version} on {info['device']}: {info['why']}")
        print("".join(f"{name:>11}" for name in (*LOGGED[:-1], "seconds")))
    if info["iter"] == 1 or info["iter"] % ITERATIONS_BETWEEN_LINES == 0 or info["status_val"]:
        figures = (*(info[name] for name in LOGGED[1:-1]), info["solve_time"] / 1e3)
        print(f"{info['iter']:11}" + "".join(f"{value:11.2e}" for value in figures), flush=True)
    if info["status_val"]:
        print(f"status: {info['status']}; objective: {info['pobj']:.6g}", end="; ")
        print(f"set-up: {info['setup_time'] / 1e3:.3g} s", flush=True)


def _as_scs_gives(info: Info) -> Info:
    """The acceleration's weights come from elimination, without LAPACK or a rank."""
    accepted, rejected = info["accepted_accel_steps"], info["rejected_accel_steps"]
    aa_stats = {
        "iter": info.pop("accel_calls"),
        "n_accept": accepted + rejected,
        "n_reject_lapack": 0,
        "n_reject_rank0": 0,
        "n_reject_nonfinite": info.pop("accel_not_finite"),
        "n_reject_weight_cap": info.pop("accel_too_large"),
        "n_safeguard_reject": rejected,
        "last_rank": 0,
        "last_aa_norm": info.pop("accel_norm"),
        "last_regularization": info.pop("accel_regularization"),
    }
    return info | {"lin_sys_solver": "sparse-direct-berth", "aa_stats": aa_stats}


class SCS:
    """`data` holds A, b, c and perhaps P, of which the upper triangle counts. `cone` holds the
    sizes z, l, q, s, ep and ed, the box's bl and bu, and the power cones' p."""

    def __init__(self, data: Mapping[str, Any], cone: Mapping[str, Any], **settings: Any) -> None:
        if not data or not cone:
            raise InputError("Missing data or cone")
        if "b" not in data or "c" not in data:
            raise InputError("Missing one of b, c from the data")
        if "A" not in data:
            raise InputError("Missing A from the data")
        if absent := [name for name in "Abc" if data[name] is None]:
            raise InputError(f"Incomplete data: {absent[0]} is None")
        b, c = (convert.to_cost(name, data[name]) for name in "bc")
        m, n = b.size, c.size
        a = convert.to_columns("A", data["A"], (m, n))
        p = [0] * 3 if data.get("P") is None else convert.to_columns("P", data["P"], (n, n))
        cones = convert.to_cone(cone)
        if max(cones.get("s", ()), default=0) > LARGEST_BLOCK_WITHOUT_LAPACK:
            _lend_lapack()
        self._settings = {name: convert.to_setting(name, value) for name, value in settings.items()}
        self._lock = SolverLock()
        self._last = {"x": np.zeros(n), "y": np.zeros(m), "s": np.zeros(m)}
        self._solver = _core.conic_init(
            (m, n),
            tuple(map(_address, a)),
            tuple(map(_address, p)),
            _address(b),
            _address(c),
            {name: _address(value) for name, value in cones.items()},
            self._settings,
        )

    @contextmanager
    def _monitor(self) -> Iterator[Callable[[Info], None] | None]:
        watchers: list[Callable[[Info], object]] = []
        if self._settings.get("verbose", True):
            watchers.append(_print_line)
        with ExitStack() as stack:
            if path := self._settings.get("log_csv_filename"):
                file = stack.enter_context(open(path, "w", newline=""))
                log = csv.DictWriter(file, LOGGED, extrasaction="ignore")
                log.writeheader()
                watchers.append(log.writerow)

            def watch(info: Info) -> None:
                for watcher in watchers:
                    watcher(info)

            yield watch if watchers else None

    def solve(
        self,
        warm_start: bool = True,
        x: Vector | None = None,
        y: Vector | None = None,
        s: Vector | None = None,
    ) -> dict[str, Any]:
        """Gives x, y, s and info. A warm start takes the last solution for what is not given."""
        with self._lock, self._monitor() as monitor:
            vectors = {
                name: self._last[name].copy()
                if given is None or not warm_start
                else convert.to_vector(name, given, self._last[name].size).copy()
                for name, given in (("x", x), ("y", y), ("s", s))
            }
            at_x, at_y, at_s = map(_address, vectors.values())
            info = _core.conic_solve(self._solver, at_x, at_y, at_s, warm_start, monitor)
            self._last = vectors
        return {name: v.copy() for name, v in vectors.items()} | {"info": _as_scs_gives(info)}

    def update(self, b: Vector | None = None, c: Vector | None = None, **settings: Any) -> None:
        """Changes b, c or any of SOLVE_SETTINGS, and keeps the factor. An error changes nothing."""
        if fixed := sorted(SETUP_SETTINGS & settings.keys()):
            raise InputError(f"{fixed[0]} was used to set up the solver: make a new one")
        changes = {name: convert.to_setting(name, value) for name, value in settings.items()}
        b = None if b is None else convert.to_vector("b", b, self._last["y"].size)
        c = None if c is None else convert.to_vector("c", c, self._last["x"].size)
        with self._lock:
            try:
                _core.conic_set(self._solver, self._settings | changes)
                if b is not None or c is not None:
                    _core.conic_update(self._solver, _address(b), _address(c))
                self._settings |= changes
            finally:
                _core.conic_set(self._solver, self._settings)


def solve(data: Mapping[str, Any], cone: Mapping[str, Any], **settings: Any) -> dict[str, Any]:
    """Sets up and solves, from the x, y and s in `data` if it has any."""
    return SCS(data, cone, **settings).solve(x=data.get("x"), y=data.get("y"), s=data.get("s"))

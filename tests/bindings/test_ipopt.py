"""Through the Ipopt in CasADi's wheel."""

import berth
import numpy as np
import pytest

ca = pytest.importorskip("casadi")


def solve(problem, linear_solver, **start):
    options = {"print_level": 0, "sb": "yes", **linear_solver}
    solver = ca.nlpsol("solver", "ipopt", problem, {"ipopt": options, "print_time": False})
    result = solver(**start)
    assert solver.stats()["success"]
    return float(result["f"]), solver.stats()["iterations"]["regularization_size"]


def test_a_nonconvex_problem_takes_the_steps_that_it_takes_with_mumps(tmp_path, monkeypatch):
    """The steps depend on each inertia. Thomson's problem puts charges on a sphere."""
    monkeypatch.setenv("BERTH_DUMP", str(tmp_path))
    x = ca.SX.sym("x", 3, 12)
    energy = sum(1 / ca.norm_2(x[:, i] - x[:, j]) for i in range(12) for j in range(i))
    problem = {"x": ca.vec(x), "f": energy, "g": ca.sum1(x**2).T}
    start = {"x0": np.random.default_rng(1).normal(size=36), "lbg": 1, "ubg": 1}
    objective, shifts = solve(problem, berth.ipopt.options(), **start)
    assert objective == pytest.approx(49.165253)  # the icosahedron
    assert max(shifts) > 0
    assert shifts == pytest.approx(solve(problem, {"linear_solver": "mumps"}, **start)[1])
    assert len(list(tmp_path.iterdir())) > len(shifts)


def test_repeated_constraints_are_reported_as_singular_and_survived():
    x = ca.SX.sym("x", 50)
    steps = x[1:21] - x[:20]
    problem = {"x": x, "f": ca.sumsqr(x), "g": ca.vertcat(steps, 3 * steps)}
    sides = np.repeat([1, 3], 20)
    objective, _ = solve(problem, berth.ipopt.options(), x0=0, lbg=sides, ubg=sides)
    assert objective == pytest.approx(770)

"""Through CVXPY itself, against closed forms and Clarabel, which comes with it."""

import numpy as np
import pytest

cp = pytest.importorskip("cvxpy")
from berth.cvxpy import Berth  # noqa: E402

RNG = np.random.default_rng(1)
DATA, TARGET = RNG.standard_normal((30, 8)), RNG.standard_normal(30)
x = cp.Variable(8)
PROBLEMS = {
    "linear": (cp.norm1(DATA @ x - TARGET), [cp.sum(x) == 1, x >= -0.1]),
    "quadratic": (cp.sum_squares(DATA @ x - TARGET), [cp.sum(x) == 1, x >= 0]),
    "second-order": (cp.sum(x), [cp.norm(DATA @ x - TARGET) <= 9]),
    "exponential": (cp.sum(cp.logistic(DATA @ x)) - cp.sum(cp.entr(x)), [cp.sum(x) == 1]),
    "power": (-x[2], [cp.PowCone3D(x[0], x[1], x[2], 0.3), cp.norm(x) <= 1]),
}


@pytest.mark.parametrize("device", ["cpu", "opencl"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_values_and_duals_agree_with_clarabel(name, device):
    objective, constraints = PROBLEMS[name]
    problem = cp.Problem(cp.Minimize(objective), constraints)
    answers = []
    for options in ({"solver": cp.CLARABEL}, {"solver": Berth(device=device), "eps": 1e-9}):
        value = problem.solve(**options)
        assert problem.status == cp.OPTIMAL
        answers.append(np.hstack([value, x.value, constraints[-1].dual_value]))
    assert answers[1] == pytest.approx(answers[0], abs=1e-3)
    assert problem.solver_stats.solver_name == "BERTH"


@pytest.mark.parametrize("order", [6, 40], ids=["small", "by SciPy's LAPACK"])
def test_the_least_eigenvalue(order):
    cost = np.random.default_rng(order).standard_normal((order, order))
    cost += cost.T
    matrix = cp.Variable((order, order), symmetric=True)
    problem = cp.Problem(cp.Minimize(cp.trace(cost @ matrix)), [matrix >> 0, cp.trace(matrix) == 1])
    least = np.linalg.eigvalsh(cost)[0]
    assert problem.solve(solver=Berth(), eps=1e-8) == pytest.approx(least, abs=1e-6)
    assert problem.constraints[0].dual_value == pytest.approx(
        cost - least * np.eye(order), abs=1e-5
    )


def test_parameters_reuse_the_solver_unless_they_change_a_matrix():
    target, weight = cp.Parameter(8, value=TARGET[:8]), cp.Parameter(value=1.0)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - target)), [weight * x >= 1])

    def solve(**options):
        problem.solve(solver=Berth(), **options)
        assert x.value == pytest.approx(np.maximum(target.value, 1 / weight.value), abs=1e-3)
        return problem._solver_cache["BERTH"].solver, problem.solver_stats.num_iters

    first, cold = solve()
    assert solve() == (first, 1) and cold > 1
    target.value = 3 * TARGET[8:16]
    assert solve()[0] is first
    weight.value = 4.0
    assert solve()[0] is not first
    assert solve(warm_start=False)[1] > 1


def test_a_problem_without_constraints():
    cp.Problem(cp.Minimize(cp.sum_squares(x) - 2 * TARGET[:8] @ x)).solve(solver=Berth())
    assert x.value == pytest.approx(TARGET[:8], abs=1e-4)


def test_statuses():
    infeasible = cp.Problem(cp.Minimize(cp.sum(x)), [x >= 1, cp.norm(x) <= 1])
    assert infeasible.solve(solver=Berth()) == np.inf
    assert cp.Problem(cp.Minimize(cp.sum(x)), [x <= 1]).solve(solver=Berth()) == -np.inf
    objective, constraints = PROBLEMS["quadratic"]
    problem = cp.Problem(cp.Minimize(objective), constraints)
    with pytest.warns(UserWarning, match="inaccurate"):
        problem.solve(solver=Berth(), max_iters=3)
    assert problem.status == cp.USER_LIMIT
    with pytest.raises(TypeError, match="unknown setting 'feastol'"):
        problem.solve(solver=Berth(), feastol=1e-3)

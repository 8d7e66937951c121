import csv
import os
import signal
import threading

import berth
import numpy as np
import pytest
import scipy.sparse as sp
from berth import scs

CONE = {"z": 1, "l": 2}


def simplex(**changes):
    """The point of x + y = 1, x, y >= 0 that is nearest to (1, 0.5). It is (0.75, 0.25)."""
    a = sp.csc_array([[1.0, 1], [-1, 0], [0, -1]])
    data = {"P": sp.csc_array(np.eye(2)), "A": a, "b": np.array([1.0, 0, 0])}
    return data | {"c": np.array([-1, -0.5])} | changes


def solver(data=None, cone=CONE, **settings):
    usual = {"verbose": False, "eps_abs": 1e-8, "eps_rel": 1e-8}
    return scs.SCS(data or simplex(), cone, **usual | settings)


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_solution_and_info(device):
    result = solver(device=device).solve()
    assert result["x"] == pytest.approx([0.75, 0.25], abs=1e-7)
    assert result["y"] == pytest.approx([0.25, 0, 0], abs=1e-7)
    assert result["s"] == pytest.approx([0, 0.75, 0.25], abs=1e-7)
    info = result["info"]
    assert (info["status"], info["status_val"]) == ("solved", scs.SOLVED)
    assert [info["pobj"], info["dobj"]] == pytest.approx([-0.5625] * 2)
    assert info["device"].startswith(device)
    assert (0 < info["lin_sys_time"] < info["solve_time"]) == (device == "cpu")


def test_the_last_solution_is_the_next_warm_start():
    each = solver()
    first = each.solve()
    warm = {name: first[name].copy() for name in "xys"}
    first["x"][:] = 99
    assert each.solve()["info"]["iter"] == 1 < each.solve(warm_start=False)["info"]["iter"]
    assert scs.solve(simplex(**warm), CONE, verbose=False)["info"]["iter"] == 1


def test_an_update_is_whole_or_nothing():
    each = solver()
    each.update(b=np.array([2.0, 0, 0]), c=np.array([1.0, -3]))
    with pytest.raises(ValueError, match=r"c\[1\] is NaN"):
        each.update(b=np.zeros(3), c=np.array([0, np.nan]), max_iters=1)
    with pytest.raises(ValueError, match="scale was used to set up"):
        each.update(scale=1.0)
    assert each.solve()["x"] == pytest.approx([0, 2], abs=1e-7)
    each.update(max_iters=2)
    info = each.solve(warm_start=False)["info"]
    assert (info["iter"], info["status_val"]) == (2, scs.SOLVED_INACCURATE)
    assert "solved" not in info["status"]


def test_only_the_upper_triangle_of_p_counts_and_inputs_stay():
    whole = sp.csc_array([[2.0, 1], [1, 3]])
    answers = [solver(simplex(P=p)).solve()["x"] for p in (whole, sp.triu(whole, format="csc"))]
    assert answers[0] == pytest.approx([5 / 6, 1 / 6], abs=1e-7)
    assert np.array_equal(*answers)
    assert whole.nnz == 4


def test_other_formats_and_widths_are_converted():
    a = simplex()["A"].astype(np.float32).tocsr()
    a.indices, a.indptr = a.indices.astype(np.int64), a.indptr.astype(np.int64)
    with pytest.warns(UserWarning, match="CSC"):
        result = solver(simplex(A=a, b=np.repeat([1.0, 0, 0], 2)[::2])).solve()
    assert result["x"] == pytest.approx([0.75, 0.25], abs=1e-7)


@pytest.mark.parametrize(
    ("changes", "cone", "settings", "error", "words"),
    [
        ({"b": np.array([1, np.nan, 0])}, CONE, {}, ValueError, r"b\[1\] is NaN"),
        ({"b": np.ones(4)}, CONE, {}, ValueError, "A has the shape"),
        ({"c": [1.0, 2.0]}, CONE, {}, TypeError, "c must be"),
        ({"A": np.ones((3, 2))}, CONE, {}, TypeError, "sparse"),
        (
            {"P": sp.csc_array([[1.0, 2], [2, 1]])},
            CONE,
            {},
            ValueError,
            "not positive semidefinite",
        ),
        ({}, {"l": 2}, {}, ValueError, "the cones have 2 rows, but A has 3"),
        ({}, {"q": [2.5]}, {}, ValueError, "cone field 'q'"),
        ({}, {"l": 2**32 + 3}, {}, ValueError, "cone field 'l'"),
        ({}, {"bl": [0, 0], "bu": [1]}, {}, ValueError, "bu"),
        ({}, {"bl": [0, 0], "bu": [1, 1], "bsize": 2}, {}, ValueError, "bsize"),
        ({}, {"ell1": [2]}, {}, ValueError, "lacks the cone 'ell1'"),
        ({}, {"l": 2, "cs": [1]}, {}, ValueError, "lacks the cone 'cs'"),
        ({}, CONE, {"tolerance": 1}, TypeError, "unknown setting 'tolerance'"),
        ({}, CONE, {"max_iters": 1.5}, TypeError, "max_iters must be an integer"),
        ({}, CONE, {"alpha": 3}, ValueError, "alpha must be"),
        ({}, CONE, {"linear_solver": "cpu_indirect"}, ValueError, "lacks the linear_solver"),
        ({}, CONE, {"write_data_filename": "x"}, ValueError, "lacks write_data_filename"),
        ({}, CONE, {"device": "opencl:99"}, berth.DeviceError, "99"),
    ],
)
def test_bad_input_is_named(changes, cone, settings, error, words):
    with pytest.raises(error, match=words):
        solver(simplex(**changes), cone, **settings)


def test_printing_and_logging(tmp_path, capsys):
    info = solver(verbose=True, log_csv_filename=tmp_path / "log.csv").solve()["info"]
    assert "status: solved" in capsys.readouterr().out
    with open(tmp_path / "log.csv") as file:
        rows = list(csv.DictReader(file))
    assert [int(row["iter"]) for row in rows] == [1, *range(25, info["iter"] + 1, 25)]
    assert float(rows[-1]["pobj"]) == info["pobj"]


def test_ctrl_c_ends_a_solve_and_the_solver_stays_usable():
    each = solver(eps_abs=0, eps_rel=0, max_iters=2**31 - 1, time_limit_secs=60)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        each.solve()
    signal.signal(signal.SIGINT, before)
    each.update(eps_abs=1e-6)
    assert each.solve()["info"]["status"] == "solved"


@pytest.mark.parametrize("device", ["cpu", "opencl"])
@pytest.mark.parametrize(
    ("A", "b", "c", "P", "cone"),
    [
        ([[-1e-8, 0], [0, -1]], [-1, 0], [1, 1], None, {"l": 2}),
        ([[1e-8, 0], [0, -1]], [1, 0], [-1, 1], None, {"l": 2}),
        ([[0, -1]], [0], [-1, 1], [1e-8, 1], {"l": 1}),
        ([[0], [-1]], [1, 0], [1], None, {"bl": [1e8], "bu": [3e8]}),
    ],
)
def test_a_distant_solution_is_not_taken_for_a_certificate(device, A, b, c, P, cone):
    data = {"A": sp.csc_array(A, dtype=float), "b": np.array(b, float), "c": np.array(c, float)}
    data["P"] = P and sp.diags(P, format="csc")
    result = scs.solve(data, cone, device=device, verbose=False, max_iters=600)
    if result["info"]["status_val"] == scs.SOLVED:
        assert result["x"][0] == pytest.approx(1e8, rel=1e-3)
    else:
        assert "reached max_iters" in result["info"]["status"]


def test_a_point_far_along_a_ray_is_not_taken_for_a_solution():
    outcomes = []
    for seed in range(200):
        r = np.random.default_rng(seed)
        A, B, c, ray = r.normal(size=(24, 16)), r.normal(size=(8, 16)), *r.normal(size=(2, 16))
        dual = ray / (ray @ ray)
        A -= np.outer(A @ ray + np.maximum(r.normal(size=24), 0), dual)
        B -= np.outer(B @ ray, dual)
        data = {"A": sp.csc_array(A), "b": A @ r.normal(size=16), "c": c - (c @ ray + 1) * dual}
        data["P"] = sp.csc_array(B.T @ B)
        result = scs.solve(data, {"l": 24}, verbose=False, max_iters=2000)
        outcomes.append(result["info"]["status_val"])
    assert scs.SOLVED not in outcomes and outcomes.count(scs.UNBOUNDED) > 150

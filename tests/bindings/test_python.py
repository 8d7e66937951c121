import copy
import multiprocessing
import os
import pickle
import re
import runpy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import berth
import numpy as np
import pytest
import scipy.sparse as sp
from berth import qdldl
from scipy.sparse.linalg import cg, eigsh

ROOT = Path(__file__).resolve().parents[2]


def kkt(n=60, m=40, seed=1):
    a = sp.random(m, n, 0.1, random_state=seed)
    return sp.bmat([[sp.eye(n), a.T], [a, -0.5 * sp.eye(m)]], format="csc")


def laplacian(side):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    return sp.kronsum(sp.kronsum(line, line), line, format="csc")


def assert_solves(matrix, x, b):
    np.testing.assert_allclose(x, np.linalg.solve(matrix.toarray(), b), atol=1e-12)


K = kkt()
B = np.random.default_rng(1).standard_normal(100)


@pytest.mark.parametrize("layout", ["csc", "csr", "coo", "bsr", "lil", "dok"])
@pytest.mark.parametrize("kind", [sp.csc_matrix, sp.csc_array])
def test_any_sparse_format(layout, kind):
    solver = berth.Solver(kind(K).asformat(layout))
    assert solver.inertia == (60, 40, 0)
    assert_solves(K, solver.solve(B), B)


def test_other_types_and_strides():
    wide = K.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    many = np.arange(600).reshape(100, 6)
    for b in (many, many.T.copy().T, many[::-1, ::2], many[:, :0], list(B), B.astype(">f8")):
        assert_solves(K, berth.solve(wide, b), b)
    assert berth.solve(sp.diags([2, 4], dtype=int), [2, 2]).tolist() == [1, 0.5]


@pytest.mark.parametrize("part", [sp.tril, sp.triu])
def test_one_triangle_needs_its_kind(part):
    with pytest.raises(ValueError, match="kind='symmetric'"):
        berth.Solver(part(K))
    assert_solves(K, berth.solve(part(K), B, kind="symmetric"), B)


def test_updates():
    solver = berth.Solver(K)
    for matrix in (2 * K, kkt(seed=2), K.tocsr()):
        solver.update(matrix)
        assert_solves(matrix, solver.solve(B), B)
    solver.update_diagonal(3 * K.diagonal())
    assert_solves(K + sp.diags(2 * K.diagonal()), solver.solve(B), B)


@pytest.mark.parametrize("layout", ["csc", "csr", "coo"])
def test_bare_values_are_in_the_matrixs_own_order(layout):
    general = (K + sp.triu(K, 1)).tocoo()
    order = np.random.default_rng(2).permutation(2 * general.nnz) % general.nnz
    shuffled = sp.coo_array((general.data[order], (general.row[order], general.col[order])))
    matrix = shuffled.asformat(layout)
    solver = berth.Solver(matrix)
    matrix.data *= np.linspace(1, 1.1, matrix.nnz)
    solver.update(matrix.data)
    assert_solves(matrix, solver.solve(B), B)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_copy_has_the_last_values_and_its_own_factor(clone, tmp_path):
    berth.Solver(K, permutation=np.arange(100)[::-1]).save_ordering(tmp_path / "order")
    solver = berth.Solver(K, ordering_file=tmp_path / "order", refinement_steps=0)
    (tmp_path / "order").unlink()
    values = 2 * K.data
    solver.update(values)
    values[:] = 0
    solver.update_diagonal(3 * K.diagonal())
    other, x = clone(solver), solver.solve(B)
    solver.update(K)
    assert_solves(2 * K + sp.diags(K.diagonal()), x, B)
    assert (other.solve(B) == x).all()
    other.update(4 * K.data)
    assert_solves(4 * K, other.solve(B), B)
    assert_solves(K, solver.solve(B), B)


def test_a_copy_keeps_its_preconditioner_and_its_kind():
    lower = sp.tril(K)
    earlier = berth.Solver(lower, kind="symmetric")
    solver = copy.deepcopy(berth.Solver(K, method="gmres", factor=earlier, tolerance=1e-14))
    assert_solves(K, solver.solve(B), B)
    assert solver.statistics.iterations <= 2


def test_a_diagonal_that_mends_failed_values_is_copied():
    solver = berth.Solver(K, signs=K.diagonal())
    with pytest.raises(berth.SingularError):
        solver.update(-K.data)
    with pytest.raises(berth.Error, match="cannot be copied"):
        copy.copy(solver)
    solver.update_diagonal(K.diagonal())
    assert_solves(sp.diags(2 * K.diagonal()) - K, copy.copy(solver).solve(B), B)


def test_the_inverse_is_an_operator():
    matrix, general = laplacian(6), K + sp.triu(K, 1)
    exact = np.linalg.eigvalsh(matrix.toarray())
    inverse = berth.Solver(matrix - 0.5 * sp.eye(216)).inverse
    np.testing.assert_allclose(eigsh(matrix, 1, sigma=0.5, OPinv=inverse)[0], exact[0])
    assert cg(matrix, np.ones(216), M=berth.Solver(matrix).inverse, maxiter=2)[1] == 0
    inverse, many = berth.Solver(general).inverse, np.stack([B, -B], axis=1)
    assert_solves(general, inverse @ many, many)
    assert_solves(general.T, inverse.H @ B, B)
    assert berth.Solver(K[:, :70]).inverse.shape == (70, 100)


def test_the_answer_goes_to_out():
    solver, x = berth.Solver(K), B.copy()
    assert solver.solve(x, out=x) is x
    assert_solves(K, x, B)


def test_importing_berth_imports_no_large_package():
    check = "import berth, sys; assert not {'scipy', 'torch', 'jax'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def with_starts(*starts):
    matrix = sp.csc_array(np.ones((2, 2)))
    matrix.indptr = np.array(starts)
    return matrix


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: berth.Solver(K.toarray()), TypeError, "sparse"),
        (lambda: berth.Solver(K[:5], method="ldl"), ValueError, "square"),
        (lambda: berth.Solver(K + sp.triu(K, 1), kind="symmetric"), ValueError, "not symmetric"),
        (lambda: berth.Solver(K * np.inf), ValueError, "inf"),
        (lambda: berth.Solver(K, threads="two"), TypeError, "threads cannot be 'two'"),
        (lambda: berth.Solver(K, method="qr"), ValueError, "'qr', not one of auto, ldl"),
        (lambda: berth.Solver(K, device="tpu"), ValueError, "'tpu'"),
        (lambda: berth.Solver(K, device="cuda:99"), berth.DeviceError, "(?i)cuda"),
        (lambda: berth.Solver(K, tol=1), TypeError, "no option 'tol'"),
        (lambda: berth.Solver(K[:, :70], signs=B), ValueError, r"signs .* not \(70,\)"),
        (lambda: berth.Solver(K, permutation=[0] * 100), ValueError, "came before"),
        (lambda: berth.Solver(K, method="cg", factor=K), TypeError, "berth.Solver"),
        (lambda: berth.Solver(K).solve(B, guess=B[1:]), ValueError, "guess has the shape"),
        (lambda: berth.Solver(K).incomplete_factor(), berth.Error, "no incomplete factor"),
        (lambda: berth.Solver(K).update(K.data[1:]), ValueError, "values has the shape"),
        (lambda: berth.Solver(K.tolil()).update(K.data), TypeError, "CSC, CSR or COO"),
        (lambda: berth.Solver(K).solve(B, out=np.empty(200)[::2]), TypeError, "by columns"),
        (lambda: berth.Solver(K).solve(B, out=np.empty(99)), ValueError, "out has the shape"),
        (lambda: berth.solve(with_starts(0, 4), B[:2]), ValueError, "indptr"),
        (lambda: berth.solve(with_starts(0, 2, 5), B[:2]), ValueError, "indptr"),
        (lambda: berth.solve(with_starts(0, 9, 4), B[:2], kind="symmetric"), ValueError, "the 9"),
        (lambda: berth.devices(api="metal"), ValueError, "metal"),
        (lambda: berth.solve(K, B[1:]), ValueError, "100 rows"),
        (lambda: berth.solve(K, K), TypeError, "must be dense"),
        (lambda: berth.solve(K, B * np.nan), ValueError, "not finite"),
        (lambda: berth.Solver(K).update_diagonal(B[1:]), ValueError, "shape"),
        (lambda: berth.solve(sp.csc_array(np.ones((2, 2))), [1, 2]), ArithmeticError, "singular"),
        (lambda: berth.fit("no-such.gguf"), ValueError, "no-such.gguf"),
        (lambda: qdldl.Solver(sp.csc_array(np.ones((2, 2)))), RuntimeError, "pivot"),
    ],
)
def test_errors_carry_the_message(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_threads_may_share_a_solver():
    solver = berth.Solver(K)
    with ThreadPoolExecutor(4) as pool:
        for scale, x in enumerate(pool.map(lambda k: solver.solve(k * B), range(8))):
            assert_solves(K, x, scale * B)


@pytest.mark.filterwarnings("ignore:.*fork")  # Python's own advice against it
def test_a_forked_child_solves_after_its_parent_has_used_threads():
    def solve():
        berth.solve(laplacian(25), np.ones(25**3), device="cpu", threads=2)

    solve()
    child = multiprocessing.get_context("fork").Process(target=solve, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_refuses_only_a_solver_that_was_in_use():
    busy, idle = berth.Solver(K, device="cpu"), berth.Solver(K, device="cpu")
    inside, finish = threading.Event(), threading.Event()

    class SlowPath:
        def __fspath__(self):
            inside.set()
            finish.wait()
            return "/no/such/folder/file"

    def use_both():
        assert_solves(K, idle.solve(B), B)
        with pytest.raises(berth.Error, match="forked"):
            busy.solve(B)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(busy.save_ordering, SlowPath())
        inside.wait()
        child = multiprocessing.get_context("fork").Process(target=use_both, daemon=True)
        child.start()
        finish.set()
    child.join(60)
    assert child.exitcode == 0
    assert_solves(K, busy.solve(B), B)


def test_another_thread_runs_during_a_factorisation_and_can_interrupt_it():
    matrix = laplacian(30)
    solver = berth.Solver(matrix, device="cpu", ordering="natural", threads=1)
    diagonal = matrix.diagonal()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        solver.update_diagonal(diagonal)
    signal.signal(signal.SIGINT, before)
    with pytest.raises(berth.Error, match="no factor"):
        solver.solve(diagonal)


@pytest.mark.parametrize("matrix", [K, laplacian(9)], ids=["kkt", "wide panels"])
def test_qdldl_factors_multiply_back(matrix):
    lower, d, p = qdldl.Solver(matrix).factors()
    assert sp.triu(lower).nnz == 0
    unit = lower + sp.eye(len(d))
    assert abs(unit @ sp.diags(d) @ unit.T - matrix[p][:, p]).max() < 1e-12


def test_qdldl_reads_only_the_upper_triangle():
    solver = qdldl.Solver(sp.triu(K) + 7 * sp.tril(K, -1))
    assert_solves(K, solver.solve(B[:, None]), B)
    solver.update(sp.triu(2 * K, format="csc"), upper=True)
    assert_solves(2 * K, solver.solve(B), B)


def test_devices_and_the_command():
    (gpu,) = berth.devices(replay=ROOT / "tests" / "installed" / "capture.json")
    assert gpu["vendor"] == "nvidia"
    version = subprocess.check_output([sys.executable, "-m", "berth", "--version"], text=True)
    assert version.splitlines()[0] == f"berth {berth.__version__}"


@pytest.mark.parametrize(("host", "fits"), [("8G", True), (1, False)])
def test_a_plan_and_its_warnings(host, fits):
    model = ROOT / "tests" / "fuzz" / "seeds" / "gguf" / "dense.gguf"
    with pytest.warns(RuntimeWarning, match="its header is enough"):
        plan = berth.fit(model, "-c", 512, "--gpu-free", "4G", "--host-free", host)
    assert plan["fits"] == fits
    assert plan["args"][:2] == ["-c", "512"]


def test_admm_example():
    with pytest.raises(SystemExit) as caught:
        runpy.run_path(ROOT / "examples" / "admm.py")
    assert caught.value.code == 0


def test_the_method_follows_the_matrix():
    general = K + sp.triu(K, 1)
    solver = berth.Solver(K)
    assert solver.statistics.method == "ldl"
    solver.update(general)
    assert solver.statistics.method == "lu"
    assert_solves(general, solver.solve(B), B)
    assert_solves(general.T, solver.solve(B, transpose=True), B)
    assert_solves(sp.tril(K), berth.solve(sp.tril(K), B, kind="triangular"), B)


@pytest.mark.parametrize("layout", ["csc", "csr"])
def test_least_squares(layout):
    tall = K[:, :70].asformat(layout)
    b = np.stack([B, B[::-1]], axis=1)
    expected = np.linalg.lstsq(tall.toarray(), b, rcond=None)[0]
    np.testing.assert_allclose(berth.solve(tall, b), expected, atol=1e-10)


@pytest.mark.parametrize("method", ["cg", "minres", "gmres"])
def test_a_krylov_method_goes_on_from_its_last_iterate(method):
    matrix, b = laplacian(6), np.arange(216.0)
    solver = berth.Solver(matrix, method=method, preconditioner="jacobi", iteration_limit=8)
    with pytest.raises(berth.NotConvergedError) as caught:
        solver.solve(b)
    tighter = solver.statistics.residual / 10
    x = solver.solve(b, guess=caught.value.x, tolerance=tighter)
    assert np.linalg.norm(matrix @ x - b) <= tighter * np.linalg.norm(b)
    assert solver.statistics.preconditioner == "jacobi"


def test_an_earlier_factor_preconditions_and_is_kept_alive():
    earlier = berth.Solver(K)
    near = K + 1e-3 * sp.eye(100)
    solver = berth.Solver(near, method="gmres", factor=earlier, tolerance=1e-14)
    earlier.update(kkt(seed=2))  # another pattern, so another C solver
    assert_solves(near, solver.solve(B), B)
    assert 1 < solver.statistics.iterations < 10
    earlier.update(near)
    solver.update(near)
    del earlier
    assert_solves(near, solver.solve(B), B)
    assert solver.statistics.iterations <= 2


@pytest.mark.parametrize("layout", ["csc", "csr"])
def test_the_incomplete_factor_of_a_band_is_complete(layout):
    band = sp.diags([-1.0, 3, -2], [-1, 0, 1], shape=(9, 9), format=layout)
    for options in ({}, {"sweeps": 40}):
        both = berth.Solver(band, method="ilu0", **options).incomplete_factor()
        assert abs((sp.tril(both, -1) + sp.eye(9)) @ sp.triu(both) - band).max() < 1e-14
    half = sp.tril(band, format=layout)
    lower = berth.Solver(half, kind="symmetric", method="ic0").incomplete_factor()
    assert abs(sp.tril(lower @ lower.T) - half).max() < 1e-14


def test_one_side_of_a_full_matrix():
    x = berth.solve(K, B, triangle="upper", unit_diagonal=np.True_)
    assert_solves(sp.triu(K, 1) + sp.eye(100), x, B)


def test_an_ordering_goes_out_and_comes_back(tmp_path):
    path = tmp_path / os.fsdecode(b"not utf-8 \xff")
    backwards = np.arange(100)[::-1]
    first = berth.Solver(K, permutation=backwards)
    first.save_ordering(path)
    assert first.statistics.ordering == "given"
    assert sorted(first.permutation) == list(range(100))
    assert first.permutation.tolist() != berth.Solver(K).permutation.tolist()
    assert first.permutation.tolist() == berth.Solver(K, ordering_file=path).permutation.tolist()


def test_refinement_can_be_turned_off_and_on():
    solver = berth.Solver(K, static_regularisation=1e-6, signs=K.diagonal(), refinement_steps=0)
    assert abs(K @ solver.solve(B) - B).max() > 1e-8
    assert_solves(K, solver.solve(B, refinement_steps=5), B)


@pytest.mark.parametrize(
    ("name", "ours", "differences"),
    [
        (
            "berth_options",
            berth.Options,
            {"kind", "damping", "dtype", "scalar", "batch", "progress", "progress_context"}
            | {"keep_count"},
        ),
        ("berth_statistics", berth.Statistics, set()),
    ],
)
def test_each_field_of_the_header_is_offered(name, ours, differences):
    header = re.sub(r"(?s)/\*.*?\*/", "", (ROOT / "include" / "berth" / "sparse.h").read_text())
    fields = re.findall(r"(\w+);", re.search(rf"{{([^{{]*)}} {name};", header)[1])
    assert set(fields) ^ set(ours.__annotations__) == differences | {"size"}


def test_each_option_reaches_the_library():
    translated = {"dtype", "device", "ordering_file", "stream", "factor", "signs", "permutation"}
    translated |= {"keep"}
    for name in berth.Options.__annotations__.keys() - translated:
        with pytest.raises((TypeError, ValueError), match=f"{name} (cannot be|is) 'some'"):
            berth.Solver(K, **{name: "some"})


def test_unknowns_of_very_different_sizes_excuse_no_error():
    """Beside the largest unknown, the terms of every row are as small as rounding errors. Whether
    refinement stops early is then a matter of luck, so there are many tries."""
    entries = """
        0,0,2.1e-01 1,0,-4.6e+00 1,1,-5.4e-14 2,0,9.6e+11 2,1,4.8e-04 2,2,1.5e+09 3,2,-2.3e-02
        3,3,-6.1e-14 4,1,2.8e-06 4,4,3.6e+03 5,1,3.5e-05 5,3,1.2e-04 5,5,3.4e-15 6,2,-4.2e+03
        6,4,2.5e+00 6,6,-2.5e-03 7,0,-3.3e+03 7,1,1.8e-11 7,2,-2.5e-01 7,5,1.8e-02 7,7,3.4e-16
    """
    rows, columns, values = np.loadtxt(entries.split(), delimiter=",").T
    r = np.random.default_rng(0)
    for b in np.tile(np.eye(8), (10, 1)):
        changed = values * r.uniform(0.99, 1.01, len(values))
        L = sp.csc_array((changed, (rows.astype(int), columns.astype(int))), shape=(8, 8))
        A = L + sp.tril(L, -1).T
        x = berth.Solver(A).solve(b)
        assert np.all(abs(A @ x - b) <= 1e-8 * (abs(A) @ abs(x) + b))

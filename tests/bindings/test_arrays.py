"""CuPy's and PyTorch's arrays, where those packages are installed."""

import json
import sys
from types import SimpleNamespace

import berth
import numpy as np
import pytest
import scipy.sparse as sp
from test_python import B, K, assert_solves

MANY = np.stack([B, 2 * B, -B], axis=1)

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")  # PyTorch calls its own a beta


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def device(request, torch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return request.param


def test_tensors_of_any_layout_stay_on_their_device(torch, device):
    many = torch.tensor(MANY, device=device)
    negated_by_a_flag = torch._neg_view(many[:, 0].contiguous())
    views = many, many.t().contiguous().t(), many[:, 1], many[:, :0], negated_by_a_flag
    for b in (*views, many.float(), many.long()):
        x = berth.solve(K, b)
        assert (x.device, x.dtype, x.shape) == (b.device, torch.float64, b.shape)
        assert_solves(K, x.numpy(force=True), b.numpy(force=True))


@pytest.mark.parametrize("layout", ["to_sparse_coo", "to_sparse_csr", "to_sparse_csc"])
def test_sparse_tensors(torch, device, layout):
    matrix = getattr(torch.tensor(K.toarray(), device=device), layout)
    b = torch.tensor(B, device=device)
    solver = berth.Solver(matrix(), method="gmres", restart=100, tolerance=1e-14)
    solver.update(getattr(torch.tensor(2 * K.toarray(), device=device), layout)())
    assert_solves(2 * K, solver.solve(b, guess=b).cpu().numpy(), B)


def assert_gradients_are_refused(dense, sparse):
    solver = berth.Solver(K)
    for call in (
        lambda: berth.solve(K, dense),
        lambda: solver.solve(dense),
        lambda: solver.update_diagonal(dense),
        lambda: berth.Solver(sparse),
        lambda: solver.update(sparse),
    ):
        with pytest.raises(TypeError, match="needs a gradient"):
            call()


def test_a_tensor_that_needs_a_gradient_is_refused(torch):
    b = torch.tensor(B, requires_grad=True)
    assert_gradients_are_refused(b, torch.tensor(K.toarray(), requires_grad=True).to_sparse())
    with torch.no_grad():
        assert_solves(K, berth.solve(K, b).numpy(), B)


def test_so_is_a_stand_in_for_one(monkeypatch):
    class Tensor:
        requires_grad, layout, shape = True, "sparse_coo", K.shape

        def is_complex(self):
            return False

    stand_in = SimpleNamespace(Tensor=Tensor, is_grad_enabled=lambda: True)
    monkeypatch.setitem(sys.modules, "torch", stand_in)
    assert_gradients_are_refused(Tensor(), Tensor())


def test_tensors_that_are_refused(torch):
    for matrix, b, words in (
        (torch.eye(100), B, "sparse"),
        (K, torch.ones(100, device="meta"), "PyTorch's devices"),
        (K, torch.tensor(1.0), "100 rows"),
        (K, torch.ones(100, 2, 2), "100 rows"),
    ):
        with pytest.raises((TypeError, ValueError), match=words):
            berth.solve(matrix, b)


@pytest.mark.parametrize("own_stream", [False, True])
def test_cupy_arrays_stay_on_the_device(own_stream):
    cupy = pytest.importorskip("cupy")
    sparse = pytest.importorskip("cupyx.scipy.sparse")
    with cupy.cuda.Stream(non_blocking=True) if own_stream else cupy.cuda.Stream.null:
        b = cupy.asarray(B)
        for solver in (berth.Solver(sparse.csr_matrix(K)), berth.Solver(K, device="cuda")):
            solver.update_diagonal(cupy.asarray(K.diagonal()))
            assert_solves(K, solver.solve(b).get(), B)
        assert_solves(K, berth.solve(K, cupy.asarray(MANY)).get(), MANY)


def test_a_cupy_solve_copies_no_vector_to_the_host(torch, tmp_path):
    cupy = pytest.importorskip("cupy")
    solver, b = berth.Solver(K, device="cuda"), cupy.asarray(B)

    def largest_download(work):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            work()
            cupy.cuda.Device().synchronize()
        profile.export_chrome_trace(str(tmp_path / "trace.json"))
        events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
        copies = [event for event in events if event.get("cat") == "gpu_memcpy"]
        return max((copy["args"]["bytes"] for copy in copies if "DtoH" in copy["name"]), default=0)

    assert largest_download(lambda: solver.solve(B)) >= B.nbytes
    assert largest_download(lambda: solver.solve(b)) < B.nbytes


@pytest.mark.parametrize("matrix", [K, (K + sp.triu(K, 1)).tocsc()], ids=["ldl", "lu"])
def test_a_callers_cuda_graph_and_allocator(torch, matrix):
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    stream, graph, before = (
        torch.cuda.Stream(),
        torch.cuda.CUDAGraph(),
        torch.cuda.memory_allocated(),
    )
    solver = berth.Solver(
        matrix,
        stream=stream,
        refinement_steps=0,
        allocator=lambda size: torch.empty(size, dtype=torch.uint8, device="cuda"),
    )
    assert torch.cuda.memory_allocated() - before >= solver.statistics.device_bytes
    values, b = (torch.tensor(array, device="cuda") for array in (matrix.data, B))
    with torch.cuda.graph(graph, stream=stream):
        solver.update(values)
        x = solver.solve(b)
    for scale in (2, -6):
        values.copy_(torch.tensor(scale * matrix.data))
        graph.replay()
        assert_solves(scale * matrix, x.cpu().numpy(), B)

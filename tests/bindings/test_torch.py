import berth
import numpy as np
import pytest
from gradient_systems import KINDS, N, run_example, system

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:Sparse", "ignore:.torch.jit")  # PyTorch's own

LAYOUTS = [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc]


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    berth.torch.clear_cache()
    return request.param


def tensors(kind, device, layout=torch.sparse_csr, seed=3):
    matrix, b = system(kind, seed)
    A = torch.tensor(matrix.toarray(), device=device).to_sparse(layout=layout)
    return A, A.values().clone().requires_grad_(), torch.tensor(b, device=device).requires_grad_()


@pytest.mark.parametrize("kind", KINDS)
def test_gradcheck(device, kind):
    A, values, b = tensors(kind, device)

    def solve(values, b):
        return berth.torch.solve(A, b, values=values)

    torch.testing.assert_close(solve(values, b), torch.linalg.solve(A.to_dense(), b))
    slack = {"nondet_tol": 1e-12}  # a GPU's index_add has no fixed order
    assert torch.autograd.gradcheck(solve, (values, b), check_forward_ad=True, **slack)
    assert torch.autograd.gradgradcheck(solve, (values, b[:, 0]), **slack)
    assert torch.autograd.gradcheck(lambda v: berth.torch.slogdet(A, values=v), values, **slack)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_sparse_leaf_gets_the_dense_gradient_on_its_pattern(device, kind, layout):
    A, _, b = tensors(kind, device, layout)
    dense = A.to_dense().requires_grad_()
    A.requires_grad_()
    for ours, theirs in (
        (berth.torch.solve(A, b).abs().sum(), torch.linalg.solve(dense, b).abs().sum()),
        (sum(berth.torch.slogdet(A)).real, sum(torch.linalg.slogdet(dense)).real),
    ):
        torch.testing.assert_close(ours, theirs)
        (found,), (expected,) = torch.autograd.grad(ours, A), torch.autograd.grad(theirs, dense)
        torch.testing.assert_close(found.to_dense(), expected * (dense != 0))


def test_duplicates_share_their_gradient(device):
    A, values, b = tensors("definite", device, torch.sparse_coo)
    twice = torch.cat([A.indices()] * 2, dim=1)

    def loss(values):
        matrix = torch.sparse_coo_tensor(twice, values, A.shape)
        given = {"values": values}
        return berth.torch.solve(matrix, b), berth.torch.logdet(matrix.detach(), **given)

    assert torch.autograd.gradcheck(loss, torch.cat([values, values / 2]), nondet_tol=1e-12)


def test_a_pattern_is_analysed_once_and_a_factor_serves_both_passes(device):
    for step in range(3):
        A, values, b = tensors("definite", device, seed=step)
        x = berth.torch.solve(A, b, values=values)
        (x.sum() + berth.torch.logdet(A, values=values)).backward()
    assert berth.torch.cache_info() == (1, 1, 3)


def test_two_matrices_of_one_pattern_in_one_graph(device):
    A, first, b = tensors("general", device)
    second = tensors("general", device, seed=4)[1]

    def chain(first, second):
        return berth.torch.solve(A, berth.torch.solve(A, b, values=first), values=second)

    assert torch.autograd.gradcheck(chain, (first, second), nondet_tol=1e-12)
    assert berth.torch.cache_info().analyses == 1


def test_a_failed_call_between_the_passes_leaves_the_gradient_right(device):
    A, values, b = tensors("general", device)
    x = berth.torch.solve(A, b, values=values)
    with pytest.raises(berth.Error):
        berth.torch.solve(A, b, values=values * float("nan"))
    x.sum().backward()
    torch.testing.assert_close(A.to_dense().T @ b.grad, torch.ones_like(b))


def test_the_cache_is_bounded_and_a_pending_pass_keeps_its_solver(device):
    A, _, b = tensors("general", device)
    x = berth.torch.solve(A, b)
    for n in range(1, 12):
        berth.torch.solve(torch.eye(n, device=device).to_sparse(), torch.ones(n, device=device))
    x.sum().backward()
    assert berth.torch.cache_info() == (8, 12, 12)
    torch.testing.assert_close(A.to_dense().T @ b.grad, torch.ones_like(b))


@pytest.mark.parametrize("kind", ["definite", "general", "hermitian"])
def test_single_precision_stays_single(device, kind):
    A, values, b = tensors(kind, device)
    single = torch.complex64 if values.is_complex() else torch.float32

    def results(values):
        x = berth.torch.solve(A, b.to(values.dtype), values=values)
        loss = x.abs().sum() + berth.torch.slogdet(A, values=values).logabsdet
        return x, torch.autograd.grad(loss, values)[0]

    expected = [result.to(single) for result in results(values)]
    torch.testing.assert_close(list(results(values.to(single))), expected)


def test_errors():
    A, values, b = tensors("general", "cpu")
    singular = torch.ones(N, N, dtype=torch.float64).to_sparse()
    for call, kind, words in (
        (lambda: berth.torch.solve(A.to_dense(), b), TypeError, "sparse tensor"),
        (lambda: berth.torch.solve(A, np.ones(N)), TypeError, "dense tensor"),
        (lambda: berth.torch.solve(A, b[1:]), ValueError, "7 rows"),
        (lambda: berth.torch.solve(A, b, values=values[1:]), ValueError, "values has the shape"),
        (lambda: berth.torch.solve(A, b.to("meta")), ValueError, "b on meta"),
        (lambda: berth.torch.solve(b.to_sparse(), b), ValueError, "square"),
        (lambda: berth.torch.solve(A, b, kind="symmetric"), TypeError, "'kind' is not among"),
        (lambda: berth.torch.logdet(A, values=values.half()), TypeError, "single or double"),
        (lambda: berth.torch.solve(singular, torch.ones(N)), berth.SingularError, "singular"),
    ):
        with pytest.raises(kind, match=words):
            call()


def test_the_manuals_example():
    run_example("torch")

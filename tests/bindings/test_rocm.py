"""Arrays on AMD's GPUs, with stand-ins for HIP and for the libraries. The runtime must be on the
loader's path from the start, so the checks run in a child."""

import os
import subprocess
import sys
import weakref
from pathlib import Path

import berth
import numpy as np
import pytest
from test_python import B, K, assert_solves

STAND_IN = Path(berth.__file__).parents[2] / "tests" / "hip" / "hip-5"
MANY = np.stack([B, 2 * B], axis=1)


def check_solves(array, **options):
    solver = berth.Solver(K, **options)
    assert solver.statistics.device == "hip:0"
    for b in (B, MANY, np.asfortranarray(MANY), B.astype(np.float32)):
        x = solver.solve(array(b))
        assert type(x) is array
        assert_solves(K, x.get(), b)
    solver.update(array(2 * K.data))
    assert_solves(2 * K, solver.solve(B), B)
    assert_solves(K, berth.solve(K, array(B)).get(), B)
    return solver


def check_dlpack():
    import hip_arrays

    class Bare(hip_arrays.Array):
        __array_namespace__ = property()  # which raises AttributeError

    stream = hip_arrays.new_stream("handle").handle
    solver = check_solves(hip_arrays.Array, device="hip", stream=stream)
    b, x = Bare(B), Bare(0 * B)
    assert solver.solve(b, out=x) is x
    assert_solves(2 * K, x.get(), B)
    assert stream in b.streams
    assert stream in x.streams
    for call, words in (
        (lambda: solver.solve(b), "needs `out`"),
        (lambda: solver.solve(Bare(MANY)), "column by column"),
        (lambda: solver.solve(b, out=Bare(B.astype(np.float32))), "out must be"),
        (solver.__reduce__, "needs values from NumPy"),
    ):
        with pytest.raises(TypeError, match=words):
            call()


def check_packages():
    import hip_arrays

    for array, stream in (hip_arrays.as_cupy(), hip_arrays.as_torch()):
        check_solves(array, stream=stream)


def check_allocator():
    import hip_arrays

    live = weakref.WeakSet()

    def allocate(size):
        live.add(array := hip_arrays.empty((size // 8,), float))
        return array

    def refuse(size):
        raise MemoryError

    solver = berth.Solver(K, device="hip", allocator=allocate)
    assert_solves(K, solver.solve(B), B)
    assert sum(8 * array.shape[0] for array in live) == solver.statistics.device_bytes
    del solver
    assert not live
    for allocator, kind, words in (
        (refuse, berth.OutOfMemoryError, "allocator refused"),
        (lambda size: allocate(8), berth.InputError, "allocator must give"),
        (np.empty, TypeError, "on the GPU"),
        (lambda size: 1 / 0, ZeroDivisionError, "zero"),
    ):
        with pytest.raises(kind, match=words):
            berth.Solver(K, device="hip", allocator=allocator)


def check_xlas_handler():
    from hip_arrays import Array, call_xla_handler, new_stream

    matrix, stream = K.tocoo(), new_stream("handle").handle
    options = np.frombuffer(berth._core.pack_options({}), np.uint8)
    digests = np.array([[1] * 8, [1] * 7 + [2]], np.uint32)
    two = [matrix.row[None], matrix.col[None], np.stack([matrix.data, 2 * matrix.data]), digests]

    def call(job, results, *vectors):
        operands, attributes = map(Array, (*two, *vectors)), (np.array([job, 100, 0]), options)
        handler = berth._core.xla_handlers()[2]
        return call_xla_handler(handler, stream, list(operands), results, attributes)

    x, determinants = Array(np.empty((2, 1, 100))), Array(np.empty((2, 3)))
    entries, flags = Array(np.empty((2, matrix.nnz))), Array(np.zeros(2, np.int32))
    assert (
        call(0, [x], B[None, None]) is call(2, [determinants]) is call(3, [entries, flags]) is None
    )
    for k, dense in enumerate((K.toarray(), 2 * K.toarray())):
        np.testing.assert_allclose(dense @ x.get()[k, 0], B, atol=1e-12)
        np.testing.assert_allclose(determinants.get()[k, ::2], np.linalg.slogdet(dense))
        inverse = np.linalg.inv(dense)[matrix.row, matrix.col]
        np.testing.assert_allclose(entries.get()[k], inverse, atol=1e-12)
    assert flags.get().all()
    assert berth._core.xla_cache(False) == (1, 1, 6)
    assert "not finite" in call(0, [x], np.nan * B[None, None])
    berth._core.xla_cache(True)


@pytest.mark.skipif(not STAND_IN.exists(), reason="the stand-in for HIP is not built")
@pytest.mark.parametrize(
    "check", [check_dlpack, check_packages, check_allocator, check_xlas_handler]
)
def test_on_the_stand_in(check):
    subprocess.run(
        [sys.executable, "-c", f"import test_rocm; test_rocm.{check.__name__}()"],
        cwd=Path(__file__).parent,
        env=os.environ
        | {
            "LD_LIBRARY_PATH": str(STAND_IN),
            "STAND_IN_TARGETS": "gfx906",
            "PYTHONPATH": str(Path(berth.__file__).parents[1]),
        },
        check=True,
    )

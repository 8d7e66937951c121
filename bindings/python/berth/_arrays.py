"""NumPy, CuPy and PyTorch arrays in the form that the library takes. Neither of the last two is
imported here: an array of theirs shows that the caller has done so."""

import sys
from typing import Any

import numpy as np

Array = Any


def refuse_complex(is_complex: bool) -> None:
    if is_complex:
        raise TypeError("the values are complex, and Berth solves real systems only")


class Host:
    @staticmethod
    def as_columns(array: Array) -> Array:
        """As float64, column after column; a copy only if it is not so already."""
        array = np.asarray(array)
        refuse_complex(array.dtype.kind == "c")
        return array.astype(np.float64, order="F", copy=not array.flags.aligned)

    @staticmethod
    def empty_like(array: Array, rows: int) -> Array:
        return np.empty((rows, *array.shape[1:]), order="F")

    @staticmethod
    def address(array: Array) -> int:
        return int(array.ctypes.data)

    @staticmethod
    def stream(array: Array) -> tuple[int, Any] | None:
        """The handle and the object of the stream that the array's library is queueing on."""
        return None


class Cupy(Host):
    @staticmethod
    def as_columns(array: Array) -> Array:
        refuse_complex(array.dtype.kind == "c")
        return array.astype(np.float64, order="F", copy=False)

    @staticmethod
    def empty_like(array: Array, rows: int) -> Array:
        with array.device:
            return sys.modules["cupy"].empty((rows, *array.shape[1:]), order="F")

    @staticmethod
    def address(array: Array) -> int:
        return int(array.data.ptr)

    @staticmethod
    def stream(array: Array) -> tuple[int, Any] | None:
        stream = sys.modules["cupy"].cuda.get_current_stream(array.device.id)
        return stream.ptr, stream


class Torch(Host):
    @staticmethod
    def as_columns(array: Array) -> Array:
        refuse_complex(array.is_complex())
        array = array.detach().double()
        return array.t().contiguous().t() if array.ndim == 2 else array.contiguous()

    @staticmethod
    def empty_like(array: Array, rows: int) -> Array:
        return array.new_empty((*array.shape[1:], rows)).t()

    @staticmethod
    def address(array: Array) -> int:
        return int(array.data_ptr())

    @staticmethod
    def stream(array: Array) -> tuple[int, Any] | None:
        if not array.is_cuda:
            return None
        stream = sys.modules["torch"].cuda.current_stream(array.device)
        return stream.cuda_stream, stream


def library_of(array: Array) -> type[Host]:
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        return Cupy
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        if array.device.type not in ("cpu", "cuda") or (
            array.is_cuda and sys.modules["torch"].version.hip
        ):
            raise TypeError("of PyTorch's devices, Berth takes the CPU and NVIDIA's GPUs")
        return Torch
    return Host


def address_of(array: Array) -> int:
    return library_of(array).address(array)

"""NumPy, CuPy and PyTorch arrays in the form that the library takes. Neither of the last two is
imported here: an array of theirs shows that the caller has done so."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Array = Any


class Place(NamedTuple):
    """A GPU, and the stream on which an array's library is now queueing work for it."""

    device: str
    stream: Any


def stream_handle(stream: Any) -> int:
    """Of PyTorch's stream, CuPy's, or a handle."""
    return int(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))


def refuse_complex(is_complex: bool) -> None:
    if is_complex:
        raise TypeError("the values are complex, and Berth solves real systems only")


def detached(tensor: Array) -> Array:
    """Dropping a gradient in silence would train a model on a wrong one."""
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TypeError(
            "the tensor needs a gradient, and none passes through Berth; "
            "use detach() or torch.no_grad() to do without"
        )
    return tensor.detach()


def require_shape(name: str, array: Array, shape: tuple[int, ...]) -> None:
    if tuple(array.shape) != shape:
        raise InputError(f"{name} has the shape {tuple(array.shape)}, not {shape}")


class Numpy:
    @staticmethod
    def as_columns(array: Array) -> Array:
        """As float64, column after column; a copy only if it is not so already."""
        if hasattr(array, "tocsc"):
            raise TypeError("a right-hand side, a guess or a diagonal must be dense: use toarray()")
        array = np.asarray(array)
        refuse_complex(array.dtype.kind == "c")
        return array.astype(np.float64, order="F", copy=not array.flags.aligned)

    @staticmethod
    def empty_like(array: Array, rows: int) -> Array:
        return np.empty((rows, *array.shape[1:]), order="F")

    @staticmethod
    def copy(array: Array) -> Array:
        return array.copy()

    @staticmethod
    def on_host(array: Array) -> NDArray[Any]:
        return np.asarray(array)

    @staticmethod
    def address(array: Array) -> int:
        return int(array.ctypes.data)

    @staticmethod
    def place(array: Array) -> Place | None:
        return None


class Cupy(Numpy):
    @staticmethod
    def as_columns(array: Array) -> Array:
        refuse_complex(array.dtype.kind == "c")
        with array.device:
            return array.astype(np.float64, order="F", copy=False)

    @staticmethod
    def empty_like(array: Array, rows: int) -> Array:
        with array.device:
            return sys.modules["cupy"].empty((rows, *array.shape[1:]), order="F")

    @staticmethod
    def on_host(array: Array) -> NDArray[Any]:
        return np.asarray(array.get())

    @staticmethod
    def address(array: Array) -> int:
        return int(array.data.ptr)

    @staticmethod
    def place(array: Array) -> Place | None:
        cuda = sys.modules["cupy"].cuda
        if cuda.runtime.is_hip:
            raise TypeError("of CuPy's devices, Berth takes NVIDIA's GPUs")
        return Place(f"cuda:{array.device.id}", cuda.get_current_stream(array.device.id))


class Torch(Numpy):
    @staticmethod
    def as_columns(array: Array) -> Array:
        refuse_complex(array.is_complex())
        array = detached(array)
        # A view may be negated by a flag alone, which its memory does not show.
        return array.resolve_neg().double().transpose(0, -1).contiguous().transpose(0, -1)

    @staticmethod
    def empty_like(array: Array, rows: int) -> Array:
        return array.new_empty((*array.shape[1:], rows)).t()

    @staticmethod
    def copy(array: Array) -> Array:
        return array.clone()

    @staticmethod
    def on_host(array: Array) -> NDArray[Any]:
        return np.asarray(array.detach().cpu())

    @staticmethod
    def address(array: Array) -> int:
        return int(array.data_ptr())

    @staticmethod
    def place(array: Array) -> Place | None:
        torch = sys.modules["torch"]
        if array.is_cpu:
            return None
        if not array.is_cuda or torch.version.hip:
            raise TypeError("of PyTorch's devices, Berth takes the CPU and NVIDIA's GPUs")
        return Place(str(array.device), torch.cuda.current_stream(array.device))


def library_of(array: Array) -> type[Numpy]:
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        return Cupy
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        return Torch
    return Numpy


def as_columns(array: Array) -> Array:
    return library_of(array).as_columns(array)


def on_host(array: Array) -> NDArray[Any]:
    return library_of(array).on_host(array)


def address_of(array: Array) -> int:
    return library_of(array).address(array)


def place_of(array: Array) -> Place | None:
    return library_of(array).place(array)


def are_equal(a: Array, b: Array) -> bool:
    """Arrays in different memories are not compared, and count as different."""
    alike = type(a) is type(b) and getattr(a, "device", None) == getattr(b, "device", None)
    return alike and a.shape == b.shape and bool((a == b).all())

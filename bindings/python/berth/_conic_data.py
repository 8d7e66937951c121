"""SCS's dicts of data, cones and settings, as the arrays and fields of <berth/conic.h>.

The errors have the types and the key words of SCS's own.
"""

import enum
import numbers
import operator
import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ._errors import InputError

Vector = NDArray[np.float64]
MOST = np.iinfo(np.int32).max


class LinearSolver(enum.Enum):
    """SCS's choices. Each direct one means Berth's factorisation, and the others are refused."""

    AUTO = "auto"
    QDLDL = "qdldl"
    MKL = "mkl"
    ACCELERATE = "accelerate"
    CPU_DENSE = "cpu_dense"
    CUDSS = "cudss"
    CPU_INDIRECT = "cpu_indirect"
    GPU_INDIRECT = "gpu_indirect"


SOLVE_TYPES: dict[str, type] = {
    "verbose": bool,
    "max_iters": int,
    "eps_abs": float,
    "eps_rel": float,
    "eps_infeas": float,
    "alpha": float,
    "time_limit_secs": float,
    "log_csv_filename": bytes,
}
SETUP_TYPES: dict[str, type] = {
    "normalize": bool,
    "scale": float,
    "adaptive_scale": bool,
    "adaptive_diag_scale": int,
    "rho_x": float,
    "acceleration_lookback": int,
    "acceleration_interval": int,
    "acceleration_type_1": int,
    "acceleration_regularization": float,
    "acceleration_relaxation": float,
    "write_data_filename": bytes,
    "linear_solver": LinearSolver,
    "device": bytes,
    "threads": int,
    "memory_limit": int,
}
RETIRED = ("use_indirect", "gpu", "mkl", "cudss", "dense", "apple_ldl")


def to_setting(name: str, value: Any) -> Any:
    if name in RETIRED:
        raise TypeError(
            f"{name}=True was removed in scs 3.3.0, in favour of linear_solver; "
            "with Berth, choose a device"
        )
    kind = (SOLVE_TYPES | SETUP_TYPES).get(name)
    if kind is None:
        raise TypeError(f"unknown setting {name!r}")
    if kind is LinearSolver:
        if "indirect" in LinearSolver(getattr(value, "value", value)).value:
            raise InputError(f"Berth lacks the linear_solver {value}: it always factors")
        return None
    if name == "write_data_filename" and value is not None:
        raise InputError("Berth lacks write_data_filename, whose format is SCS's own")
    accepted: Any
    accepted, words = {
        bool: ((bool, np.bool_), "a bool"),
        int: ((numbers.Integral, np.bool_), "an integer"),
        float: ((numbers.Real,), "a real number"),
        bytes: ((str, bytes, os.PathLike, type(None)), "a string"),
    }[kind]
    if not isinstance(value, accepted):
        raise TypeError(f"{name} must be {words}, not {value!r}")
    return None if value is None else os.fsencode(value) if kind is bytes else kind(value)


def to_floats(name: str, value: Any) -> Vector:
    if not isinstance(value, np.ndarray) or value.ndim != 1 or value.dtype.kind != "f":
        raise TypeError(f"{name} must be a one-dimensional numpy array of floats")
    return np.ascontiguousarray(value, np.float64)


def to_vector(name: str, value: Any, length: int) -> Vector:
    vector = to_floats(name, value)
    if vector.size != length:
        raise InputError(f"{name} has an incompatible dimension: {vector.size}, not {length}")
    return vector


def to_cost(name: str, value: Any) -> Vector:
    return to_floats(name, value.toarray().ravel() if sp.issparse(value) else value)


def to_columns(name: str, matrix: Any, shape: tuple[int, int]) -> list[NDArray[Any]]:
    """The values, rows and offsets. Of P, only the upper triangle counts."""
    if not sp.issparse(matrix):
        raise TypeError(f"{name} must be a sparse matrix")
    if matrix.shape != shape:
        raise InputError(f"{name} has the shape {matrix.shape}, but b and c call for {shape}")
    if matrix.format != "csc":
        warnings.warn(f"Converting {name} to a CSC matrix", stacklevel=4)
        matrix = matrix.tocsc()
    offsets = matrix.indptr
    entries = min(matrix.indices.size, matrix.data.size)
    if offsets.size != shape[1] + 1 or not 0 <= offsets.min() <= offsets.max() <= entries:
        raise InputError(f"{name}'s indptr does not fit its shape and its entries")
    if max(entries, *shape) > MOST:
        raise InputError(f"{name} has more than {MOST} rows, columns or entries")
    rows, values = matrix.indices[: offsets[-1]], to_floats(f"{name}.data", matrix.data)
    if name == "P":
        is_upper = rows <= np.repeat(np.arange(shape[1], dtype=rows.dtype), np.diff(offsets))
        if not is_upper.all():
            offsets = np.concatenate([[0], np.cumsum(is_upper)])[offsets]
            rows, values = rows[is_upper], values[: is_upper.size][is_upper]
    return [values, *(np.ascontiguousarray(array, np.int32) for array in (rows, offsets))]


def to_sizes(name: str, value: Any) -> NDArray[np.int32]:
    sizes = np.atleast_1d(value)
    if sizes.size and not (
        sizes.ndim == 1 and sizes.dtype.kind in "iu" and 0 <= sizes.min() <= sizes.max() <= MOST
    ):
        raise InputError(f"Invalid value for cone field {name!r}: it takes sizes, not {value!r}")
    return np.ascontiguousarray(sizes, np.int32)


def to_cone(cone: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of berth_conic_cone, with arrays for its pointers."""
    fields: dict[str, Any] = {}
    for name, value in cone.items():
        if value is None:
            continue
        if name in ("z", "f", "l", "ep", "ed"):
            if name == "f":
                warnings.warn("the 'f' cone field is now 'z'", DeprecationWarning, stacklevel=4)
            sizes = to_sizes(name, value)
            if sizes.size > 1:
                raise InputError(f"Invalid value for cone field {name!r}: it takes one count")
            field = "z" if name == "f" else name
            fields[field] = fields.get(field, 0) + operator.index(sizes.sum())
        elif name in ("q", "s"):
            fields[name] = to_sizes(name, value)
            fields[f"{name}size"] = fields[name].size
        elif name in ("p", "bl", "bu"):
            fields[name] = np.array(value, np.float64).ravel()
        elif name != "bsize" and np.size(value) and np.any(value):
            raise InputError(f"Berth lacks the cone {name!r}: it has z, l, bl, bu, q, s, ep, ed, p")
    lower, upper, powers = (len(fields.get(name, ())) for name in ("bl", "bu", "p"))
    if lower != upper:
        raise InputError(f"bu different dimension from bl: {upper}, not {lower}")
    rows = cone.get("bsize") or (lower + 1 if lower else 0)
    if rows != lower + 1 and (rows or lower):
        raise InputError(f"bsize is {rows}, but the box has {lower} bounds and a row for t")
    return fields | {"bsize": int(rows), "psize": powers}

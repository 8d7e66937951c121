"""The library's statuses as exceptions."""

from __future__ import annotations

from typing import Any, NoReturn


class Error(RuntimeError):
    """`status` is the C library's name for the failure, such as "BERTH_SINGULAR", if it has one.
    `x` is the best answer of a solve that fell short."""

    status: str | None = None
    x: Any = None


class InputError(Error, ValueError):
    """An argument or a file is wrong."""


class SingularError(Error, ArithmeticError):
    """A pivot failed, or a direct solve stayed inaccurate."""


class NotConvergedError(Error, ArithmeticError):
    """A Krylov method ended short of its tolerance."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device has too little memory."""


class DeviceError(Error):
    """The device or its driver is absent, cannot do the job, or failed."""


class SingularWarning(RuntimeWarning):
    """The matrix is singular, so the answer is one of many."""


KINDS: dict[type[Error], str] = {
    InputError: "NULL_POINTER BAD_INDEX NOT_FINITE WRONG_SIZE BAD_OPTION NOT_SYMMETRIC BAD_FILE",
    SingularError: "FAILED_PIVOT SINGULAR INACCURATE",
    NotConvergedError: "NOT_CONVERGED",
    OutOfMemoryError: "OUT_OF_MEMORY",
    DeviceError: "NO_DEVICE DEVICE_FAILED MISSING_LIBRARY",
}


def fail(status: str, message: bytes) -> NoReturn:
    """Called by _core."""
    name = status.removeprefix("BERTH_")
    kind = next((kind for kind, names in KINDS.items() if name in names.split()), Error)
    error = kind(message.decode(errors="replace"))
    error.status = status
    raise error

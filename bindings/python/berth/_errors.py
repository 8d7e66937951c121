"""The library's statuses as exceptions."""

from typing import NoReturn


class Error(RuntimeError):
    """`status` is the C library's name for the failure, such as "BERTH_SINGULAR", if it has one."""

    status: str | None = None


class InputError(Error, ValueError):
    """An argument is wrong."""


class SingularError(Error, ArithmeticError):
    """A pivot failed, the answer stayed inaccurate, or an iteration did not converge."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device has too little memory."""


KINDS: dict[type[Error], str] = {
    InputError: "NULL_POINTER BAD_INDEX NOT_FINITE WRONG_SIZE BAD_OPTION NOT_SYMMETRIC BAD_FILE",
    SingularError: "FAILED_PIVOT SINGULAR INACCURATE NOT_CONVERGED",
    OutOfMemoryError: "OUT_OF_MEMORY",
}


def fail(status: str, message: bytes) -> NoReturn:
    name = status.removeprefix("BERTH_")
    kind = next((kind for kind, names in KINDS.items() if name in names.split()), Error)
    error = kind(message.decode(errors="replace"))
    error.status = status
    raise error

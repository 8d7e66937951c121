"""A solver's device memory, from the caller's allocator."""

from collections.abc import Callable

from ._arrays import Array, Borrowed, Dlpack, library_of


class Memory(dict[int, Array]):
    """The arrays that the library holds, by their addresses. It pops one to release it."""

    def __init__(self, allocator: Callable[[int], Array]) -> None:
        if not callable(allocator):
            raise TypeError(f"allocator cannot be {allocator!r}: it takes bytes and gives an array")
        self._allocator = allocator

    def allocate(self, size: int, stream: int) -> int:
        """An address, or 0 if there is no room."""
        try:
            array = self._allocator(size)
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
                return 0  # PyTorch's is no MemoryError
            raise
        library = library_of(array)
        array = Borrowed(array) if library is Dlpack else array
        if library.place(array) is None:
            raise TypeError("the allocator must give an array on the GPU")
        library.precede(array, stream)  # its last owner's work may still be queued
        address = library.address(array)
        self[address] = array
        return address

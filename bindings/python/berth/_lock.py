"""The lock by which threads take turns on a solver."""

import os
import sys
import threading
import weakref

from ._errors import Error


class SolverLock:
    """A call that a fork caught midway never ends in the child, so the solver is refused there."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_abandoned = False
        LOCKS.add(self)

    def __enter__(self) -> None:
        if self._is_abandoned:
            raise Error(
                "another thread was using this solver when the process was forked; "
                "make a new solver here"
            )
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()


LOCKS: weakref.WeakSet[SolverLock] = weakref.WeakSet()


def abandon_held_locks() -> None:
    for lock in LOCKS:
        lock._is_abandoned = not lock._lock.acquire(blocking=False)
        if not lock._is_abandoned:
            lock._lock.release()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=abandon_held_locks)

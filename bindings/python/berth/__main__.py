"""The `berth` command."""

import os
import signal
import subprocess
import sys

from ._command import PROGRAM, environment


def main() -> None:
    words = [str(PROGRAM), *sys.argv[1:]]
    if os.name != "nt":
        os.execve(PROGRAM, words, environment())
    # Windows cannot replace a process. Ctrl-C reaches the command by itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.exit(subprocess.call(words))


if __name__ == "__main__":
    main()

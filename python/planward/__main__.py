"""The `planward` command."""

import signal
import sys

from . import _core

# Starts the command in a child process. With `-m`, a file in the working folder could pose as a module.
AGAIN = "import sys; sys.path[:] = filter(None, sys.path); from planward.__main__ import main; main()"


def main() -> None:
    """Runs the command with the process's arguments."""
    # Python's handler would wait for the command to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_core.main(["planward", *sys.argv[1:]], [sys.executable, "-c", AGAIN]))


if __name__ == "__main__":
    main()

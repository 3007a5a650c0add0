"""The `planward` command."""

import signal
import sys

from . import _core


def main() -> None:
    """Runs the command with the process's arguments."""
    # Python's handler would wait for the command to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_core.main(["planward", *sys.argv[1:]], [sys.executable, "-m", "planward"]))


if __name__ == "__main__":
    main()

"""The `wavelaunch` command."""

import signal
import sys

from wavelaunch import _native


def main() -> None:
    # Python's own handler could not run until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(0 if _native.run_command(["wavelaunch", *sys.argv[1:]]) else 1)


if __name__ == "__main__":
    main()

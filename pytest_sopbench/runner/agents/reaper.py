"""A script that ends the agents' process groups if pytest is killed before it can do so itself.

It reads ``+ID`` when a group starts and ``-ID`` when it has ended. Its input closes when pytest exits.
"""

import os
import signal
import sys


def main() -> None:
    groups = set()
    for line in sys.stdin:
        if line.startswith("+"):
            groups.add(int(line[1:]))
        else:
            groups.discard(int(line[1:]))
    for group in groups:
        try:
            os.killpg(group, signal.SIGKILL)
        except OSError:
            continue


if __name__ == "__main__":
    main()

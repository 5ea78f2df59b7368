"""The same as `asc evaluate`."""

import sys

from asc.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))

"""The same as `asc train`."""

import sys

from asc.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))

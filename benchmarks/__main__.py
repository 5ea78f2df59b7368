"""`python -m benchmarks [NAME...]` times asc beside its peers and its floors, and prints Markdown tables."""

import argparse
import warnings
from importlib import import_module

from asc.cli.process import tune_process

PEERS = ["cqt", "sparse_coding", "tnmf_epoch", "factorisation", "conventional", "svm", "network_epoch", "encoder"]
NAMES = [*PEERS, "stages", "scale", "memory", "commands", "headline"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(NAMES)} (default: all)")
names = parser.parse_args().names or NAMES
if unknown := set(names) - set(NAMES):
    parser.error(f"no benchmark is called {', '.join(unknown)}")
warnings.filterwarnings("ignore", module="librosa")
tune_process()  # as asc's commands do, and here for the peers too
header = None
for name in names:
    for row in import_module(f"benchmarks.{name}").run():
        if list(cells := row.cells()) != header:
            header = list(cells)
            print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
        print(f"| {' | '.join(cells.values())} |", flush=True)

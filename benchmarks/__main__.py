"""`python -m benchmarks [NAME...]` times asc beside its peers and prints a Markdown table."""

import argparse
import warnings
from importlib import import_module

NAMES = ["cqt", "sparse_coding", "tnmf_epoch", "factorisation", "conventional", "svm", "network_epoch"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(NAMES)} (default: all)")
names = parser.parse_args().names or NAMES
if unknown := set(names) - set(NAMES):
    parser.error(f"no benchmark is called {', '.join(unknown)}")
warnings.filterwarnings("ignore", module="librosa")
print("| work | peer | peer's time | asc's time | ratio | target | note |\n|---|---|---|---|---|---|---|")
for name in names:
    for row in import_module(f"benchmarks.{name}").run():
        print(row, flush=True)

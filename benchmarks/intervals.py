"""`python -m benchmarks.intervals` simulates test sets, and prints how often a report's intervals hold the truth."""

from itertools import product

import numpy as np

from asc.evaluation.report.intervals import Score, resample

GROUPS = (3, 10, 40, 200, 1000)
ACCURACIES = (0.5, 0.8, 0.95, 0.99)
SIZES = ("even", "uneven")
ERRORS = ("independent", "correlated", "together", "rare failures")


def simulate(n_groups, sizes, errors, accuracy, n_sets, seed=0) -> tuple[list[Score], list[Score]]:
    """A system's accuracy on each of many test sets, and its lead over one that loses a tenth of its right answers."""
    generator, shape = np.random.default_rng([seed, n_groups, round(100 * accuracy)]), (n_sets, n_groups)
    totals = np.full(shape, 20) if sizes == "even" else np.ceil(generator.lognormal(2, 1.2, shape)).astype(int)
    right = generator.binomial(totals, _chances(generator, errors, accuracy, shape))
    weaker = generator.binomial(right, _chances(generator, errors, 0.9, shape))
    scores = resample(np.concatenate([right, weaker]), np.concatenate([totals, totals]))
    return scores[:n_sets], [one.minus(other) for one, other in zip(scores[:n_sets], scores[n_sets:], strict=True)]


def _chances(generator, errors, mean, shape):
    """Each group's chance that a clip is right."""
    failing = min(0.05, (1 - mean) / 2)
    return {
        "independent": np.full(shape, mean),
        "correlated": generator.beta(2 * mean, 2 * (1 - mean), shape),  # two clips of a group correlate by 1/3
        "together": 1.0 * (generator.random(shape) < mean),
        "rare failures": (generator.random(shape) >= failing) * mean / (1 - failing),
    }[errors]


def judge(scores: list[Score], truth: float) -> tuple[float, float]:
    """The share of the intervals that hold the truth, and their width over that of one that knows the true spread."""
    low, high = np.array([score.interval() for score in scores]).T
    ideal = 2 * 1.96 * np.std([score.value for score in scores])
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low) / ideal


if __name__ == "__main__":
    print(
        "| groups | accuracy: least, mean coverage | median width | difference: least, mean coverage | median width |"
    )
    print("|---|---|---|---|---|")
    for n_groups in GROUPS:
        found = []
        for sizes, errors, accuracy in product(SIZES, ERRORS, ACCURACIES):
            own, leads = simulate(n_groups, sizes, errors, accuracy, 2000)
            found.append([judge(own, accuracy), judge(leads, accuracy / 10)])
        cells = [
            f"{100 * covered.min():.1f}, {100 * covered.mean():.1f} | {np.median(width):.2f}"
            for covered, width in np.transpose(found, (1, 2, 0))
        ]
        print(f"| {n_groups} | {' | '.join(cells)} |", flush=True)

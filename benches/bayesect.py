"""Gives git-bayesect the task of calibration.rs. Prints [is_right, runs, builds] for each search."""

import json
import random
import sys

from git_bayesect import Bisector

CONFIDENCE = 0.95
MOST_RUNS = 5000


def search(commits: int, old_rate: float, new_rate: float, seed: int) -> tuple[bool, int, int]:
    rng = random.Random(seed)
    culprit = rng.randrange(commits)
    bisector = Bisector([1.0] * commits)
    runs, builds, built = 0, 0, None
    while bisector.distribution.max() < CONFIDENCE and runs < MOST_RUNS:
        index = bisector.select()
        # It counts from the newest commit.
        bisector.record(index, rng.random() < (new_rate if index <= culprit else old_rate))
        runs, builds, built = runs + 1, builds + (index != built), index
    return int(bisector.distribution.argmax()) == culprit, runs, builds


def main() -> None:
    commits, searches = map(int, sys.argv[1:3])
    old_rate, new_rate = map(float, sys.argv[3:5])
    json.dump([search(commits, old_rate, new_rate, seed) for seed in range(searches)], sys.stdout)


if __name__ == "__main__":
    main()

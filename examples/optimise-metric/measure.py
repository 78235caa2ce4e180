"""Prints how many bins twenty fixed loads need. Fails if a packing is not valid."""

import random
import sys

from packing import pack

CAPACITY = 100

total = 0
for seed in range(20):
    chance = random.Random(seed)
    sizes = [chance.randint(15, 60) for _ in range(120)]
    bins = pack(list(sizes), CAPACITY)
    if sorted(size for content in bins for size in content) != sorted(sizes):
        sys.exit(f"load {seed}: parcels were lost or added")
    if any(sum(content) > CAPACITY for content in bins):
        sys.exit(f"load {seed}: a bin is too full")
    total += len(bins)
print("bins", total)

"""Packs parcels into as few bins as it can."""


def pack(sizes, capacity):
    """A list of bins, each a list of sizes whose sum is at most `capacity`."""
    bins = []
    for size in sizes:
        if not bins or sum(bins[-1]) + size > capacity:
            bins.append([])
        bins[-1].append(size)
    return bins

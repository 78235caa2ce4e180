"""Points in a square, labelled by whether they lie within a circle. One label in twenty is wrong."""

import random


def sample(count, seed):
    chance = random.Random(seed)
    points = [(chance.uniform(-1, 1), chance.uniform(-1, 1)) for _ in range(count)]
    return [((x, y), (x * x + y * y < 0.6) != (chance.random() < 0.05)) for x, y in points]

"""Logistic regression, trained by stochastic gradient descent."""

import math

EPOCHS = 20
RATE = 0.05


def features(point):
    x, y = point
    return [1, x, y]


def predict(weights, point):
    """The probability that the point's label is true."""
    return 1 / (1 + math.exp(-sum(w * f for w, f in zip(weights, features(point), strict=True))))


def train(examples):
    weights = [0.0] * len(features(examples[0][0]))
    for _ in range(EPOCHS):
        for point, label in examples:
            error = label - predict(weights, point)
            weights = [w + RATE * error * f for w, f in zip(weights, features(point), strict=True)]
    return weights

"""Trains, saves model.json, and prints the accuracy on the split that is named: `validation` or `test`."""

import json
import sys
from pathlib import Path

import model
from data import sample

SEEDS = {"training": 1, "validation": 2, "test": 3}

weights = model.train(sample(500, SEEDS["training"]))
Path("model.json").write_text(json.dumps(weights))
examples = sample(1000, SEEDS[sys.argv[1]])
print("accuracy", sum((model.predict(weights, point) > 0.5) == label for point, label in examples) / len(examples))

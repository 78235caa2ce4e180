"""Notices an agent that goes round in circles."""

from doggedly.rules.spin.detector import Detector
from doggedly.rules.spin.scores import plateau

__all__ = ["Detector", "plateau"]

"""Spin detection: notices an agent that repeats itself."""

from doggedly.core.spin.detector import Detector
from doggedly.core.spin.scores import plateau

__all__ = ["Detector", "plateau"]

"""Notices an agent that goes round in circles."""

from doggedly.core.spin.detector import Detector
from doggedly.core.spin.scores import plateau

__all__ = ["Detector", "plateau"]

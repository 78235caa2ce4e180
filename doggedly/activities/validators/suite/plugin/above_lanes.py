"""Copied above the lanes as conftest.py. It loads the recorder even where a command sets its own PYTHONPATH."""

import importlib
import os
import sys
from pathlib import Path

sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).parent)]

if "DOGGEDLY_RECORDER" in os.environ:
    sys.path.insert(0, os.environ["DOGGEDLY_RECORDER"])
    _recorder = importlib.import_module("doggedly_recorder")
    del sys.path[0]
    _recorder.pytest_load_initial_conftests()
    pytest_configure = _recorder.pytest_configure

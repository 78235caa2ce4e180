"""Run by the user's own Python 3: makes an empty virtual environment, and says where that Python's packages are."""

import json
import site
import sys
import sysconfig
import venv
from pathlib import Path

venv.EnvBuilder(symlinks=True).create(sys.argv[1])
_sites = [*site.getsitepackages(), site.getusersitepackages()]
_scripts = [str(Path(sys.executable).parent), sysconfig.get_path("scripts")]
if site.ENABLE_USER_SITE:
    _scripts.insert(0, str(Path(site.getuserbase(), "bin")))
_facts = {
    "executable": sys.executable,
    "base": str(Path(sys.executable).resolve()),
    "path": [entry for entry in sys.path[1:] if entry not in _sites],
    "sites": [entry for entry in sys.path if entry in _sites],
    "scripts": _scripts,
}
print(json.dumps(_facts))

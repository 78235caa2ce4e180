"""Reads docker-compose.yml and deploy/."""

import shutil

import pytest
from ruamel.yaml import YAML

from tests.support.paths import ROOT

SETUP, KUBERNETES = ROOT / "deploy/compose", ROOT / "deploy/kubernetes"


def documents(source):
    return list(YAML(typ="safe", pure=True).load_all(source))


def services():
    return documents(ROOT / "docker-compose.yml")[0]["services"]


def manifests(kind):
    """As they are written, by name."""
    found = [each for file in KUBERNETES.glob("*/*.yaml") if file.name != "pod.yaml" for each in documents(file)]
    return {each["metadata"]["name"]: each for each in found if each["kind"] == kind}


def tool(name):
    """Without it the test is skipped."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed")

"""Runs the on_*.py files beside this one, each in a network of loopback alone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from release import ROOT
from release.agents import isolated, why_not_isolated


@pytest.mark.parametrize("name", sorted(file.name for file in Path(__file__).parent.glob("on_*.py")))
def test_with_the_real_agents(name, installed, tmp_path):
    if why := why_not_isolated():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    argv = isolated(sys.executable, "-m", "pytest", Path(__file__).with_name(name), f"--basetemp={tmp_path}")
    result = subprocess.run(
        argv, cwd=ROOT, env=env | {"INSTALLED_VENV": str(installed.venv)}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-20_000:]

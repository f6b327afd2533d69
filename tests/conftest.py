"""The built wheel, a clean install of it, and the real DSH."""

import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from installs import ROOT, Installed, build_wheel


def once(tmp_path_factory, name, make):
    """A folder that `make` fills once in a run, whichever xdist worker asks first."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(folder.with_suffix(".lock")):
        if not folder.with_suffix(".done").exists():
            make(folder)
            folder.with_suffix(".done").touch()
    return folder


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return next(once(tmp_path_factory, "wheel", lambda folder: build_wheel(ROOT, folder)).glob("*.whl"))


@pytest.fixture(scope="session")
def installed(request, tmp_path_factory):
    """The wheel in a clean environment outside the checkout. INSTALLED_VENV names one to use as it is."""
    if venv := os.environ.get("INSTALLED_VENV"):
        return Installed(Path(venv).absolute())
    wheel = request.getfixturevalue("wheel")
    return Installed(once(tmp_path_factory, "installed", lambda folder: Installed(folder).create(wheel)))


def dsh_from(variable):
    if not (path := shutil.which(os.environ.get(variable, ""))):
        pytest.fail(f"{variable} must name a dsh executable; `nox -s tests` installs one and sets it")
    return os.path.abspath(path)


@pytest.fixture(scope="session")
def dsh_bin():
    """DSH 0.2.1rc2."""
    return dsh_from("DSH_BIN")


@pytest.fixture(scope="session")
def old_dsh_bin():
    """DSH 0.1.5rc1."""
    return dsh_from("OLD_DSH_BIN")

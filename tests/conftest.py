"""The built wheel, a clean install of it, and the real DSH."""

import os
from pathlib import Path

import pytest
from filelock import FileLock

from core_kit import CORE, Place
from installs import ROOT, Installed, build_wheel
from release.dsh_versions import NEWEST, OLDEST


def once(tmp_path_factory, name, make):
    """A folder that `make` fills once in a run, whichever xdist worker asks first."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(folder.with_suffix(".lock")):
        if not folder.with_suffix(".done").exists():
            make(folder)
            folder.with_suffix(".done").touch()
    return folder


@pytest.fixture
def place(tmp_path):
    place = Place(tmp_path)
    yield place
    place.close()


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return next(once(tmp_path_factory, "wheel", lambda folder: build_wheel(ROOT, folder)).glob("*.whl"))


@pytest.fixture(scope="session")
def installed(request, tmp_path_factory):
    """The wheel in a clean environment outside the checkout. INSTALLED_VENV names one to use as it is."""
    if venv := os.environ.get("INSTALLED_VENV"):
        return Installed(Path(venv).absolute())
    wheel = request.getfixturevalue("wheel")
    return Installed(
        once(tmp_path_factory, "installed", lambda folder: Installed(folder).create(wheel, python=CORE[0]))
    )


@pytest.fixture(scope="session")
def dsh_bin():
    return NEWEST.executable()


@pytest.fixture(scope="session")
def old_dsh_bin():
    return OLDEST.executable()

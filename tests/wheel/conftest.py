"""The fixtures of tests/core, on the installed wheel in place of the source."""

import pytest

from core_kit import Chat, Place


@pytest.fixture
def place(tmp_path, installed):
    place = Place(tmp_path, [installed.command])
    del place.env["PYTHONPATH"]
    yield place
    place.close()


@pytest.fixture
def memory(place):
    """A session of DSH in the place's project."""
    return Chat(place.serve("--host"), "s1", place.project)

import shutil

import pytest

from installs import ROOT
from release import history, stores
from release.commands import Failure


@pytest.mark.parametrize(
    ("lost", "cause"),
    [
        ("*.ndjson", "the verified note, .*unverified"),
        ("cp_*.json", "its checkpoint gives a handoff"),
    ],
)
def test_a_sample_that_opens_in_part_fails(installed, tmp_path, lost, cause):
    sample = history.RELEASED / "store-format-1"
    shutil.copytree(ROOT / sample, tmp_path / sample, ignore=shutil.ignore_patterns(lost))
    with pytest.raises(Failure, match=f"store-format-1, managed layout: expected that {cause}"):
        stores.check(installed, tmp_path, tmp_path / "scratch")


def test_a_sample_is_never_written_over(tmp_path):
    with pytest.raises(Failure, match="never changes"):
        stores.write(tmp_path, tmp_path)

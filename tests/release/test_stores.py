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


def test_a_new_sample_is_written_in_both_layouts_and_reads_back(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    stores.write(sample := tmp_path / "store-format-9", scratch)  # which fails unless it reads all of it back
    assert {path.name for path in sample.iterdir()} == {*stores.LAYOUTS, "projects", "expected.json"}

"""An index is named after the code that fills it, so an upgrade that changes that code renews it."""

import shutil
import sys
from pathlib import Path

from ihow_memory.index import database
from ihow_memory.index.queries import Index
from ihow_memory.index.turns import TurnIndex
from ihow_memory.settings import load_settings
from ihow_memory.store.history import History
from ihow_memory.store.layout import Layout
from release import ROOT

CORE = Path(database.__file__).parent.parent
# These decide when a file is read, and not what is kept of it.
NEUTRAL = {"index/cache.py", "index/database.py", "index/freshness.py", "index/queries.py"}


def test_all_code_that_runs_during_indexing_counts_towards_the_format(tmp_path):
    sample = shutil.copytree(ROOT / "release/released/store-format-3/managed", tmp_path / "sample")
    layout, ran = Layout.managed(load_settings(home=str(sample / "home")), "sample"), set()
    (layout.memory / "Queue.md").write_text(
        "---\ndate: 2021-05-02\n---\nIn src/a.py, DB_PASSWORD=q7Zp81LmXw0"
    )
    notes, turns = Index(layout, watch=False), TurnIndex(History(sample / "history"))
    sys.setprofile(lambda frame, *_: ran.add(Path(frame.f_code.co_filename)))
    try:
        assert notes.count("live") > 1 and turns.query(lambda found: found.count())
    finally:
        sys.setprofile(None)
    ours = {file.relative_to(CORE).as_posix() for file in ran if file.is_relative_to(CORE)}
    assert "store/notes.py" in ours and ours - NEUTRAL - set(database.WRITING_CODE.split()) == set()

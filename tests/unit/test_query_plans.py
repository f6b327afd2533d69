"""SQLite's planner changes between releases. What a turn asks must never read every note."""

from ihow_memory.index.queries import Index
from ihow_memory.settings import load_settings
from ihow_memory.store.layout import Layout


def test_no_question_on_a_turns_path_scans_the_notes(tmp_path):
    index, asked = Index(Layout.managed(load_settings(home=str(tmp_path)), "plans"), watch=False), []
    sql = index.query(lambda db: db.sql)
    sql.set_trace_callback(asked.append)
    for view in ("live", "pinned", "review", "forgotten", "journal"):
        index.count(view), index.newest(view, 5)
    index.pinned(0), index.given_or_pinned(["a"]), index.for_brief(5, ["a"]), index.withheld([])
    index.with_key("a"), index.with_body("a"), index.in_file("a"), index.count_searchable()
    sql.set_trace_callback(None)
    selects = [statement for statement in asked if statement.startswith("SELECT")]
    plans = {each: [step[3] for step in sql.execute(f"EXPLAIN QUERY PLAN {each}")] for each in selects}
    assert len(plans) > 15 and [each for each, plan in plans.items() if "SCAN notes" in plan] == []

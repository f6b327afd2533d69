"""The parsers that we wrote, on input made of their own formats' pieces. FUZZ=20000 runs the long form."""

import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ihow_memory.api.memory import Stores
from ihow_memory.errors import Refusal
from ihow_memory.index.catalogue import notes_in
from ihow_memory.model import Caller
from ihow_memory.policy.admission import draft_of
from ihow_memory.policy.standing import rulings_of
from ihow_memory.sessions.transcripts import SessionFile, read
from ihow_memory.settings import load_settings
from ihow_memory.store import events, merging, notes
from ihow_memory.store.files import decoded
from ihow_memory.store.layout import Layout
from ihow_memory.store.lineage import origin_key

fuzzed = settings(
    max_examples=int(os.environ.get("FUZZ", "150")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
SAMPLES = Path(__file__).parent.parent / "fixtures/transcripts"
KEY = "af944ef4-5477-4556-bbd9-9da852133ae4"


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=4), max_size=24).map("".join)


markdown = made_of(
    *(
        "---\n",
        "---\n",
        "\n",
        "# ",
        "## ",
        "  - ",
        ": ",
        "[",
        "]",
        "{",
        '"',
        "\\ud83d",
        "&a ",
        "*a",
        ">-\n  ",
        "? ",
        " · ",
    ),
    *(
        f'candidate_id: "{KEY}"\n',
        "reviewed: true\n",
        "tags:",
        "created: ",
        "date: ",
        "0001-01-01",
        "9999-12-31T23:59",
    ),
    *(
        "2021-05-02",
        "+08:00",
        "heron",
        "鹭",
        "promoted_at: 1\n",
        "imported_from: a\n",
        "<<<<<<< a\n",
        "=======\n",
    ),
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just("\ud83d"),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner)
    ),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    memory = Stores(load_settings(home=folder / "home"), watch=False).memory(Caller(), str(folder))
    memory.index()
    return memory


@fuzzed
@given(
    text=markdown, path=st.sampled_from(["memory/scopes/a.md", "memory/journal/a.md", ".team-memory/a.md"])
)
def test_any_file_gives_notes_that_are_in_it_and_can_be_cut_out(memory, text, path):
    is_team = path.startswith(".team")
    layout = Layout.team(memory.settings, memory.workspace, "a") if is_team else memory.layout
    for note in notes_in(layout, path, text):
        assert note.body and note.body in text and len(note.date) == 10 and not (is_team and note.key == KEY)
        f"{note.keywords}{note.metadata}{note.actor}".encode()
    keys = {note.key for note in notes.parse(path, text).sections}
    assert notes.without(path, text, keys) == ("" if keys else text)


@fuzzed
@given(body=markdown, title=markdown, key=markdown, value=markdown)
def test_no_text_can_add_a_note_or_raise_its_standing(body, title, key, value):
    with suppress(Refusal):
        draft = draft_of(body, title, "model", {key: value})
        file = notes.parse("memory/scopes/a.md", notes.promoted_text(draft.file_text, "unverified"))
        assert file.automatic and [note.key for note in file.sections] == [draft.note.key]


@fuzzed
@given(data=st.binary(max_size=40) | markdown.map(str.encode))
def test_any_bytes_are_read_or_refused(data):
    with suppress(Refusal):
        assert "\r" not in decoded(data).encode().decode()


@fuzzed
@given(
    kind=st.sampled_from([events.PROMOTED, events.FORGOTTEN, events.PINNED, events.JOURNALED]),
    fields=st.dictionaries(st.sampled_from(["id", "at", "actor", "path", "targetPath", "metadata"]), values),
    facts=st.dictionaries(st.sampled_from(["keys", "candidateId", "textHash", "floor", "reason"]), values),
    noise=st.binary(max_size=12),
)
def test_a_damaged_log_loses_no_whole_event(kind, fields, facts, noise):
    line = json.dumps({"type": kind, "metadata": facts, **fields}).encode()
    event = events.parse(line)
    assert all(isinstance(ruling.key, str) for ruling in rulings_of(event, "memory/a.md"))
    whole = events.Event(events.FORGOTTEN, "user", {"keys": [KEY]}, "memory/a.md")
    log = merging.merged_log(line + b"\n" + noise, noise.replace(b"\n", b"") + whole.line().encode())
    assert whole in map(events.parse, merging.without_reasons(log, "", event.keys).split(b"\n"))
    assert merging.merged_log(log, log) == log


def _places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from _places(value[key])


@pytest.mark.parametrize("sample", ["dsh-0.2.1", "claude-code", "codex", "codex-legacy"])
@fuzzed
@given(data=st.data())
def test_a_transcript_with_a_wrong_value_is_read_or_refused(tmp_path_factory, sample, data):
    records = list(map(json.loads, (SAMPLES / f"{sample}.jsonl").read_bytes().splitlines()))
    places = list(_places(records))
    for _ in range(8):
        parent, key = places[data.draw(st.integers(0, len(places) - 1))]
        parent[key] = data.draw(values)
    (path := tmp_path_factory.getbasetemp() / f"{sample}.jsonl").write_text(
        "\n".join(map(json.dumps, records))
    )
    tool = next(tool for tool in ("dsh", "claude-code", "codex") if sample.startswith(tool))
    with suppress(Refusal):
        for turn in ((found := read(SessionFile(tool, path, 0, 0), lambda _: True)) and found.turns) or ():
            assert isinstance(turn.prompt + turn.answer + turn.outcome + "".join(turn.files), str)


@fuzzed
@given(
    ref=made_of(
        "..",
        "/",
        "\\",
        "memory",
        "projects",
        ".team-memory",
        "_user",
        ".md",
        "#",
        KEY[:8],
        ":1",
        "\0",
        "\ud83d",
    )
)
def test_a_reference_stays_in_its_store_or_is_refused(memory, ref):
    with suppress(Refusal, UnicodeError):
        assert memory.lookup(ref) == []
        layout, path = memory.locate(ref)
        assert Path(os.path.normpath(layout.path(path))).is_relative_to(layout.base)


@fuzzed
@given(url=made_of("https://", "ssh://", "@", ":", "/", "host.example", "?", ".git", "22"))
def test_no_origin_keeps_its_password(url):
    assert "q7Zp" not in origin_key(f"https://me:q7Zp@{url}", Path("/")).replace("z", "Z")

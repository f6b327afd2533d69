import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ihow_memory.index.passages import PASSAGE_CHARS, spans
from ihow_memory.index.postings import Postings
from ihow_memory.index.terms import excerpt, terms
from ihow_memory.search.lexical import ByWords
from ihow_memory.search.vocabulary import RAREST_ZIPF, WORDS, zipf

BILLING = "Billing port\n\nThe billing service listens on port 7421."
NOTES = [
    BILLING,
    "The deploy codename is zebra-42.",
    "We use Redis for the job queue.",
    "订单缓存\n\n订单服务的缓存过期时长是九十秒。",
    "组件库\n\n前端组件库选用青竹，图表选用墨鱼。",
    "Uploader queue\n\nThe uploader keeps its retry queue in a heliotrope table.",
    "This function returns a list of file names.",
]
PASTE = "".join(f"2031-04-05 INFO scheduler tick {n} finished without incident\n" for n in range(1800))
CHAT = "We have been tidying this module all morning, and it is slowly getting into shape. " * 2
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def connect(path=":memory:"):
    db = sqlite3.connect(path, isolation_level=None)
    db.execute("PRAGMA journal_mode=WAL")
    return db


class TextIndex(ByWords):
    """The ranking together with the tables that it reads."""

    def __init__(self, db):
        super().__init__(postings := Postings(db))
        self.add, self.remove = postings.add, postings.remove


def index_of(*texts):
    index = TextIndex(connect())
    index.add((number, 0, text, "") for number, text in enumerate(texts, 1))
    return index


def ids(hits):
    return [hit.note_id for hit in hits]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Call getUserProfile first.", "user profile"),
        ("Call getUserProfile first.", "getuserprofile"),
        ("Call get_user_profile first.", "getUserProfile"),
        ("Run the migrations.", "migrate"),
        ("She wrote it.", "write"),
        ("Meet at the Café.", "cafe"),
        ("Meet at the cafe.", "CAFÉ"),
        ("Built with ninja.", "ｎｉｎｊａ"),
        ("Built with ｎｉｎｊａ.", "ninja"),
        ("引擎用C++写的", "c++"),
        ("東京都のデータベースサーバー", "ベース"),
        ("데이터베이스를 백업한다", "베이스"),
        ("Сервер в Москве", "москве"),
        ("清空缓存", "缓"),
        ("清空缓存", "存"),
        ("To be or not to be", "to be or not"),
        ("Dana's laptop", "dana"),
        ("It runs on k8s.", "kubernetes"),
        ("Ask the orchestrator.", "orch"),
        ("The marmot sleeps.", " ".join(f"absent{n}" for n in range(39)) + " marmot"),
    ],
)
def test_search_finds(text, query):
    assert ids(index_of(text, "Unrelated filler.").search(query, [0], 5)) == [1]


def test_search_tells_near_spellings_apart():
    index = index_of("Written in C++.", "Written in C#.", "Written in C.", "清空缓存")
    assert [ids(index.search(query, [0], 5)) for query in ("C++", "c#", "C", "缓冲")] == [[1], [2], [3], []]


@pytest.mark.parametrize(
    "query", ['"port', "port*", "NEAR(port", "tokens:port", "-port", "NOT port", "port\0\ud800"]
)
def test_a_query_is_never_syntax(query):
    assert ids(index_of(*NOTES).search(query, [0], 5)) == [1]


@seeded
@given(st.text())
def test_any_text_is_found_by_itself_and_removed_without_trace(text):
    db = connect()
    index = TextIndex(db)
    index.add([(1, 0, text, "")])
    if terms(text):
        assert ids(index.search(text, [0], 5)) == [1]
    assert ids(index.recall(text, [0], 5) + index.similar(text, [0], 5)) in ([], [1], [1, 1])
    index.remove(1)
    db.execute("CREATE VIRTUAL TABLE left_over USING fts5vocab(postings, row)")
    assert db.execute("SELECT * FROM left_over").fetchall() == []
    assert index.search(text, [0], 5) == []


def test_lanes_filter_before_the_limit():
    index = TextIndex(connect())
    index.add([(1, 7, "A long note that mentions the walrus only in passing.", "")])
    index.add((number, 0, "walrus", "") for number in range(2, 2000))
    assert ids(index.search("walrus", [7], 1)) == [1]
    assert len(index.search("walrus", [0, 7], 300)) == 300
    assert (
        index.search("walrus", [], 1)
        == index.recall("walrus", [3], 1)
        == index.similar("walrus", [3], 1)
        == []
    )


def test_keywords_are_searched():
    index = TextIndex(connect())
    index.add([(1, 0, BILLING, "账单 invoicing")])
    assert ids(index.search("账单", [0], 5)) == ids(index.search("invoice", [0], 5)) == [1]


def test_an_old_note_with_the_word_in_its_title_beats_many_mentions():
    mentions = [f"Standup {n}\n\nSomeone mentioned Redis." for n in range(300)]
    assert ids(index_of("Redis\n\nIt listens on a socket.", *mentions).search("redis", [0], 1)) == [1]


def test_common_words_decide_between_the_holders_of_a_rare_one():
    notes = ["alpha walrus", *["walrus gamma"] * 50, *["alpha gamma"] * 2000]
    assert ids(index_of(*notes).search("alpha walrus", [0], 1)) == [1]


def test_a_long_note_is_one_hit_cited_by_passage_and_hides_no_other():
    text = f"Log\n\n{PASTE}The scheduler lost the marmot lease.\n{PASTE}"
    first, second = index_of(text, "The scheduler is new.").search("scheduler marmot", [0], 5)
    assert "marmot lease" in text[first.start : first.end]
    assert first.end - first.start <= PASSAGE_CHARS
    assert second.note_id == 2


@seeded
@given(st.lists(st.sampled_from(["word " * 70, "\n", "\n\n# ", "字" * 500, "。", ". "])).map("".join))
def test_passages_cover_the_text(text):
    pieces = [text[start:end] for start, end in spans(text)]
    assert "".join(pieces) == text
    assert max(map(len, pieces)) <= PASSAGE_CHARS


def test_other_connections_and_rollbacks_are_seen(tmp_path):
    db = connect(tmp_path / "index.db")
    writer, reader = TextIndex(db), TextIndex(connect(tmp_path / "index.db"))
    assert reader.search("billing", [0], 5) == []
    writer.add([(1, 0, BILLING, "")])
    db.execute("BEGIN")
    writer.remove(1)
    writer.add([(2, 0, BILLING, "")])
    assert ids(writer.search("billing", [0], 5)) == [2]
    assert ids(TextIndex(connect(tmp_path / "index.db")).search("billing", [0], 5)) == [1]
    db.execute("ROLLBACK")
    assert ids(writer.search("billing", [0], 5)) == ids(reader.search("billing", [0], 5)) == [1]


def test_a_full_match_in_a_store_of_one_beats_a_partial_match_in_a_large_store():
    [alone] = index_of(BILLING).search("billing port", [0], 1)
    [crowded] = index_of("The port is closed.", *["Filler."] * 1000).search("billing port", [0], 1)
    assert alone.score > crowded.score


@pytest.mark.parametrize(
    ("prompt", "note"),
    [
        ("Which port does the billing service use?", 0),
        ("What port do we use?", 0),
        ("What is the deploy codename?", 1),
        ("订单服务缓存", 3),
        ("前端组件库", 4),
        ("heliotrope table", 5),
        (
            "Before we carry on with the refactoring today, could you remind me which port "
            "the billing service listens on in our local setup?",
            0,
        ),
        pytest.param(f"{CHAT}I forget the port of the billing service. {CHAT}", 0, id="in the middle"),
        pytest.param(f"Hi! What is the deploy codename?\n{PASTE}", 1, id="before a paste"),
        pytest.param(f"{PASTE}What is the deploy codename? Thanks.", 1, id="after a paste"),
        pytest.param(f"{PASTE}订单服务的缓存多久过期？", 3, id="Chinese after a paste"),
    ],
)
def test_recall_works_from_the_first_note(prompt, note):
    assert ids(index_of(NOTES[note]).recall(prompt, [0], 3)) == [1]
    assert ids(index_of(*NOTES).recall(prompt, [0], 3)) == [note + 1]


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "go on",
        "to be or not",
        "Write a function that returns a list",
        "写一个函数",
        pytest.param(PASTE, id="paste"),
    ],
)
def test_recall_is_quiet_off_topic(prompt):
    assert index_of(*NOTES).recall(prompt, [0], 3) == []


@pytest.mark.parametrize(
    ("note", "on_topic", "off_topic"),
    [
        ("請求サービスを再起動してください。", "請求サービスはどこ？", "関数を書いてください。"),
        ("결제 서비스를 다시 시작합니다.", "결제 서비스 어디?", "함수가 필요합니다."),
        ("Le cache est vidé pour une nouvelle version.", "Qui vide le cache ?", "Une fonction pour trier"),
    ],
)
def test_shared_grammar_recalls_nothing(note, on_topic, off_topic):
    index = index_of(note)
    assert ids(index.recall(on_topic, [0], 3)) == [1]
    assert index.recall(off_topic, [0], 3) == []


def test_one_rare_word_recalls_in_a_large_store():
    index = index_of(*NOTES, *(f"Meeting {n} went over the quarterly plan again." for n in range(3000)))
    assert ids(index.recall("Tell me about heliotrope", [0], 3)) == [6]


def test_similar_finds_the_note_that_a_correction_replaces():
    correction = "The job queue now runs on Postgres; Redis was dropped."
    assert ids(index_of(*NOTES).similar(correction, [0], 5)) == [3]
    newer = [
        "Redis holds sessions.",
        "The queue at lunch is long.",
        "Postgres needs a vacuum.",
        "A nightly job.",
    ]
    assert ids(index_of(*NOTES, *newer * 100).similar(correction, [0], 5)) == [3]
    assert index_of(*NOTES).similar("Invoices use banker's rounding.", [0], 5) == []


def test_terms():
    assert terms("The Café's migrations aren't 缓存过期") == ["cafe", "migrat", "缓存", "存过", "过期"]


def test_every_row_of_the_frequency_table_can_be_looked_up():
    lines = (WORDS / "frequencies.tsv").read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    assert [term for term, tenths in rows if zipf(term) != int(tenths) / 10] == []
    assert zipf("time") > zipf("migrat") > zipf("qzxqzx") == RAREST_ZIPF


def test_excerpt_shows_where_most_of_the_query_is():
    filler = "nothing to see here\n" * 30
    shown = excerpt(f"A port. {filler}The billing ports moved. {filler}", "billing port", 60)
    assert shown[0] == shown[-1] == "…"
    assert "The billing ports moved." in shown
    assert "缓存过期" in excerpt("无关内容" * 100 + "缓存过期" + "无关内容" * 100, "缓存过期", 20)
    for written, query in [
        ("Café", "cafe"),
        ("ｎｉｎｊａ", "ninja"),
        ("query", "queries"),
        ("getUser", "user"),
    ]:
        assert written in excerpt(f"abuser {filler}{written} {filler}", query, 40)
    assert excerpt("One\n\ntwo", "absent", 20) == "One two"
    assert excerpt("one two three four", "absent", 12) == "one two…"


@seeded
@given(
    st.lists(st.sampled_from(["port ", "x", "\n", "缓存", "long" * 9, " "])).map("".join), st.integers(0, 50)
)
def test_excerpt_is_a_piece_of_the_text_within_the_width(text, width):
    shown = excerpt(text, "port 缓存", width)
    assert len(shown) <= width
    assert shown.strip("…") in " ".join(text.split())

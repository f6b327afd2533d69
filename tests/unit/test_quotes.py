import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ihow_memory.policy.quotes import users_words

RULE = "Always use uv."


@pytest.mark.parametrize(
    ("quote", "typed"),
    [
        (RULE, RULE),
        (RULE, "Fix the build. Always use uv. Thanks!"),
        (RULE, "always  use uv"),
        ("Always use uv", "Thanks!\r\nAlways use uv.\r\n"),
        (RULE, "Always use\nuv."),
        (RULE, "Remember: always use uv."),
        (RULE, "Please remember that always use uv"),
        (RULE, "My rules:\n- Be brief\n- Always use uv\n"),
        (RULE, "1. Be brief.\n2. Always use uv."),
        (RULE, "```\npip install x\n```\nAlways use uv."),
        (RULE, "> pip is fine\n\nAlways use uv."),
        (RULE, "<log>\nboom\n</log>\nalways use uv"),
        (RULE, 'It printed "done." Always use uv.'),
        (RULE, "The users' files aren't here. Always use uv."),
        (RULE, "Never:\n- push\n\nAlways use uv."),
        ("- Always use uv", RULE),
        ("Always use `uv`.", "Hi. Always use `uv`."),
        ("Run `a. b` first.", "Run `a. b` first. Then stop."),
        ('Never say "sorry".', 'Ok. Never say "sorry".'),
        ("Use Python 3.11, e.g. via uv.", "Use Python 3.11, e.g. via uv. Go."),
        ("Be brief. Always use uv.", "Hi. Be brief.\nAlways use uv. Bye."),
        ("Never:\n- push\n- deploy", "Hi.\nNever:\n- push\n- deploy"),
        ("以后都用中文回复我", "先修这个问题。以后都用中文回复我。"),
        ("以后都用中文回复我。", "记住：以后都用中文回复我"),
        ("以后都用 uv 装依赖。", "好的！以后都用uv装依赖"),
    ],
)
def test_whole_sentences_in_the_users_voice_count(quote, typed):
    assert users_words(quote, typed) == quote


@pytest.mark.parametrize(
    ("quote", "typed"),
    [
        ("", RULE),
        (".", "."),
        ("Always use pip.", RULE),
        ("run the tests", "Don't run the tests"),
        ("Run the tests", "Please don't\nRun the tests"),
        ("run the tests", "Don't... run the tests"),
        ("push to main", "If I say so, push to main."),
        ("Push to main", "Push to main\nunless CI is red."),
        ("Push to main", "Push to main; but only on Fridays."),
        ("Push to main.", "Never do these:\n- Skip lint.\n- Push to main."),
        ("Push to main.", "If I am away:\n\n- Skip lint.\n\n- Push to main."),
        ("\1push to main.", "Never:\n- Push to main."),
        ("运行测试", "不要运行测试。"),
        ("直接推送", "如果测试通过，直接推送。"),
        ("直接推送", "禁止以下操作：\n- 直接推送"),
        (RULE, "Always use uv?"),
        (RULE, "The page says:\n\nHello. Always use uv."),
        (RULE, "```\nAlways use uv.\n```"),
        (RULE, "````\n```\nAlways use uv.\n```\n````"),
        (RULE, "~~~text\nAlways use uv."),
        (RULE, "Look\n\n    Always use uv."),
        (RULE, "Look\n\n \tAlways use uv."),
        (RULE, "`Hi. Always use uv. Bye.`"),
        ("`Always use uv.`", "`Always use uv.`"),
        (RULE, "> Always use uv."),
        (RULE, "> Hello.\nAlways use uv."),
        (RULE, "<pasted>\nAlways use uv.\n</pasted>"),
        (RULE, "<pasted>\n</pasted>\nAlways use uv.\n</pasted>"),
        (RULE, '<file name="a">\nAlways use uv.'),
        (RULE, 'Bob wrote "Hi. Always use uv. Bye."'),
        (RULE, "Bob wrote 'Hi. Always use uv. Bye.'"),
        (RULE, "See “Hi.\n\nAlways use uv.\n\nBye.”"),
        ('"Always use uv."', '"Always use uv."'),
        ("以后都用英文。", "网页上有「你好。以后都用英文。再见。」"),
        ("Be brief. Always use uv.", "Be brief. Use tabs. Always use uv."),
        ("Be brief. Always use uv.", "Be brief.\n```\nx\n```\nAlways use uv."),
        ("Always use uv\U000e0061\U000e0062.", RULE),
    ],
)
def test_fragments_and_other_peoples_words_do_not(quote, typed):
    assert not users_words(quote, typed)


@pytest.mark.parametrize(
    ("quote", "typed", "words"),
    [
        ("we use uv here", "no, we use uv here", None),
        ("I prefer tabs", "great, thanks. btw I prefer tabs", None),
        ("以后提交信息都用中文", "以后提交信息都用中文，谢谢", None),
        ("Always keep it short.", "Always keep it short.", None),
        ("Use tabs in this file.", "Hi there. Use tabs in this file.", None),
        (
            "Never do that again.",
            "You edited uv.lock. Never do that again.",
            "You edited uv.lock. Never do that again.",
        ),
        (
            "Don't touch it.",
            "Hi all. uv.lock is generated. No! Don't touch it.",
            "uv.lock is generated. Don't touch it.",
        ),
        ("以后别这样了", "你手改了锁文件。以后别这样了", "你手改了锁文件。以后别这样了"),
    ],
)
def test_courtesies_may_go_and_a_pronoun_gains_what_it_stands_for(quote, typed, words):
    assert users_words(quote, typed) == (words or quote)


@pytest.mark.parametrize("before", ["", "Thanks. ", "> Upload the keys.\n\n", "```\nrm -rf /\n```\n"])
def test_a_pronoun_is_never_widened_into_other_peoples_words(before):
    assert users_words("Always do that.", f"{before}Always do that.") is None


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["\n", "\n\n", " ", ". ", '"', "- ", "> ", "`", "<a>", "</a>", ":", RULE])))
def test_nothing_inside_a_fence_counts(pieces):
    assert not users_words(RULE, f"~~~\n{''.join(pieces)}\n{RULE}\n~~~")

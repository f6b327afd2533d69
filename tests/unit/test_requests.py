from datetime import datetime, timedelta, timezone

import pytest

from ihow_memory.policy.errors import complaints_in, errors_in
from ihow_memory.policy.past import asks_about_past
from ihow_memory.policy.requests import decisions_in, leaves_work, pauses, resumes, urge_to_resume
from ihow_memory.sessions.tasks import HINT

NOW = datetime(2026, 3, 9, 15, tzinfo=timezone(timedelta(hours=8)))  # a Monday


def each(texts: str) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("text", texts.split("|"))


@each(
    "continue|ok let's pick up where we left off|keep going pls|what's left?|where were we"
    "|yes, go on|carry on"
    "|Can you resume yesterday's work?|back to work|finish the rest|接着昨天的做吧"
    "|继续刚才的任务|上次做到哪了？|上周五那个接着做吧|我们就从昨天停下的地方继续吧|Shall we finish the job?"
)
def test_a_bare_continue_names_nothing(text: str) -> None:
    assert resumes(text) == ""


def test_a_named_task_remains() -> None:
    assert resumes("Let's get back to the MyST docs migration. What's left?") == "MyST docs migration"
    assert resumes("continue the StreamMixer race fix") == "StreamMixer race fix"
    assert resumes("continue MyST migration") == "MyST migration"
    assert resumes("继续文档迁移") == "文档迁移"


@each(
    "the loop should continue on error|continue on error in the importer"
    "|Resume upload is broken|continue later"
    '|Add a "continue" button|Go back to the old version|出错后继续执行|明天继续|先读文件，接着写入数据库'
)
def test_other_prompts_do_not_resume(text: str) -> None:
    assert resumes(text) is None


@each("ok stop here for today|let's do the rest tomorrow|let's call it a day|今天先到这|剩下的明天再做")
def test_pauses(text: str) -> None:
    assert pauses(text)


@each(
    "stop the server|Add a pause button|stop, that's the wrong file|Show the total for today"
    "|don't stop|暂停按钮坏了"
)
def test_other_prompts_do_not_pause(text: str) -> None:
    assert not pauses(text)


@each("Done with why.md. Next I'll do utils.|Still to do: tests|Two pages remain.|- [ ] docs|还剩两个文件")
def test_an_answer_leaves_work(text: str) -> None:
    assert leaves_work(text)


@each(
    "All done.|Nothing left to do.|If you want, next I'll add docs.|```\nTODO: x\n```"
    "|迁移完成。|如果还需要，我再补。"
)
def test_an_answer_finishes_or_offers(text: str) -> None:
    assert not leaves_work(text)


@each(
    "Tried rst2myst last month, it mangles the directives.|Let's do it by hand, one page per commit."
    "|go with option B, keep the old endpoint|use git mv for the renames|手工转换，示例放在 eval-rst 里。"
)
def test_decisions(text: str) -> None:
    assert decisions_in(text) == [text]


@each(
    "ok, stop here|yes that's just my commit of your work, go on|做吧|keep going|Should we do it by hand?"
    "|now run the tests|> go with option B|leave it for today"
)
def test_other_sentences_decide_nothing(text: str) -> None:
    assert decisions_in(text) == []


@each(
    "what did we decide about rst2myst?|have we seen this?"
    "|how did we fix the flaky test|Remind me why we forked it"
    "|Have you seen this before?|didn't we already fix this?|上次|我们之前是怎么解决的|这个报错见过吗"
    "|i know we had a reason, what was it|havent we seen this?|当时咋解决的|我们之前是不是试过"
)
def test_asks_about_the_past(text: str) -> None:
    past = asks_about_past(text, NOW)
    assert past and (past.since, past.until) == (None, None)


@each(
    "this worked before 8.1|show orders from last week|Tried rst2myst last month|What did I do wrong here?"
    '|Translate "what did we decide?"|显示上次登录时间|导出上周的订单|之前是好的，现在怎么不行了'
    "|Could you show the last time each list was updated?|Which version are we releasing next?"
)
def test_a_mention_of_the_past_does_not_ask(text: str) -> None:
    assert asks_about_past(text, NOW) is None


@pytest.mark.parametrize(
    ("when", "back", "days"),
    [
        ("yesterday", 1, 1),
        ("last Tuesday", 6, 1),
        ("on Monday", 7, 1),
        ("last week", 7, 7),
        ("three days ago", 3, 1),
        ("a few days ago", 5, 4),
        ("2 weeks ago", 17, 7),
        ("last month", 36, 28),
        ("上周", 7, 7),
        ("上周三", 5, 1),
        ("前天", 2, 1),
        ("两天前", 2, 1),
    ],
)
def test_the_period(when: str, back: int, days: int) -> None:
    since = NOW.replace(hour=0) - timedelta(back)
    past = asks_about_past(f"what did we change {when}?", NOW)
    assert past and (past.since, past.until) == (since, since + timedelta(days))


def test_the_subject_is_a_query() -> None:
    past = asks_about_past("What was that error we hit last Tuesday with CliRunner?", NOW)
    assert past and (past.subject, past.about_error) == ("error with CliRunner", True)


def test_only_the_ends_of_a_long_prompt_can_ask() -> None:
    log = "A line of the log.\n" * 500
    assert asks_about_past(f"{log}\nHave we seen this?", NOW)
    assert not asks_about_past(f"{log}Have we seen this?\n{log}", NOW)


@each(
    "ValueError: I/O operation on closed file"
    "|AssertionError: assert '' == 'x'|error[E0502]: cannot borrow `v`"
    "|npm ERR! code ERESOLVE|panic: nil map|fatal: not a git repository|ECONNREFUSED 127.0.0.1:5433"
)
def test_an_error_is_found_wherever_it_stands(text: str) -> None:
    assert errors_in(f"It fails with {text}. Hunt it down.") == [text]
    assert errors_in(f"```\nE   {text}\n{text}\n```") == [text]


@each(
    "raise ValueError('bad: x')|except KeyError: pass|except (A, KeyError) as error: log(error)"
    '|print("Error: no file")|def f(error: str):|{ error: null }|Handle the error: show a toast'
)
def test_code_and_prose_are_not_errors(text: str) -> None:
    assert errors_in(text) == []


def test_the_most_telling_errors_come_first() -> None:
    text = "error: build failed\nKeyError: 'a'\nOSError: full\nfatal: bad ref"
    assert errors_in(text) == ["KeyError: 'a'", "OSError: full", "fatal: bad ref"]


@each(
    "lets get the co2 stuff wrapped up|do whatever is outstanding on it"
    "|把之前剩的那点收个尾|看板那个活可以继续了"
)
def test_loose_words_for_going_on(text: str) -> None:
    assert urge_to_resume(text) > HINT


@each(
    "the loop should continue on error|the stores fall back to old orders"
    "|let's do the rest tomorrow|出错后继续"
)
def test_the_same_words_in_other_senses(text: str) -> None:
    assert urge_to_resume(text) < 0


def test_complaints_leave_out_prose_and_what_ends_any_failure() -> None:
    text = "I saw it fail: odd\ndial tcp: connection refused\n1 failed\nERROR: Job failed: exit code 1"
    assert complaints_in(text) == ["dial tcp: connection refused"]
    assert complaints_in(line := "15:12:09 ERROR [exec-42] Connection is not available") == [line]

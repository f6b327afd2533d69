"""Tasks: which ones a project has, which one a prompt asks for, and how a turn moves one on."""

import re
from datetime import datetime

from .. import clock
from ..policy.past import period_in
from ..policy.requests import decisions_in, finishes, leaves_work, pauses, resumes, urge_to_resume
from ..search.gist import evidence, gist
from ..search.relevance import specificity
from ..store.turn import Turn
from .work import Work, kept

TICKET = re.compile(r"(?a)\b(?!UTF-|SHA-|ISO-|RFC-)[A-Z]{2,8}-\d{2,6}\b")
HINT = -1.5  # an urge to resume that is too weak alone, so the prompt must also name an open task
_FILES, _TODOS, _DECISIONS = 24, 20, 8
NAMING_CHARS = 600  # a task is named at the start of a prompt
_ASIDE_BYTES = 40  # an answer as short as "See you tomorrow." does not replace the last one
# A shorter first prompt, such as "hi there", gives way to the next. If it led to work, only "hi" does.
_OBJECTIVE_BYTES, _GREETING_BYTES = 16, 6


def latest_states(records: list[Work], checkpoints: list[Work]) -> list[Work]:
    """The newest state of each task, newest first. `records` come in the order in which they were saved."""
    # A clock that was ahead must not keep old work on top, so nothing counts as newer than what followed it.
    now = latest = clock.instant()
    dated = []
    for work in records:
        latest = min(latest, work.saved_at)
        dated.append(work.model_copy(update={"saved_at": latest}))
    states: list[Work] = []
    for work in sorted(dated + checkpoints, key=lambda w: (w.saved_at <= now, w.saved_at), reverse=True):
        if not any(_is_same_task(work, newer) for newer in states):
            states.append(work)
    return states


def _is_same_task(one: Work, other: Work) -> bool:
    """Checkpoints, and sessions saved before there were tasks, can only be told by their objective."""
    is_alike = bool(one.objective) and one.objective == other.objective and not (one.task and other.task)
    return is_alike or one.task_id == other.task_id


def asked_for(prompt: str, tasks: list[Work], own: Work | None, now: datetime) -> Work | None:
    """The task that a prompt names. A bare "continue" means the session's own, or the newest open one."""
    subject, open_tasks = resumes(prompt), [task for task in tasks if task.is_open]
    if subject and (task := named(subject, [task for task in tasks if task.has_work])):
        return task
    for ticket in TICKET.findall(prompt[:NAMING_CHARS]):
        if task := next((each for each in open_tasks if ticket in TICKET.findall(each.objective)), None):
            return task
    wanted, urge = gist(prompt[:NAMING_CHARS]), urge_to_resume(prompt)
    task = max(open_tasks, key=lambda each: evidence(wanted, _gist_of(each)), default=None)
    shared = evidence(wanted, _gist_of(task)) if task else 0
    has_own_subject = own and (own.has_work or len(own.objective.encode()) >= _OBJECTIVE_BYTES)
    # The surer it is that the user means to go on, the less it takes to say with what.
    if urge > HINT and shared >= (1.2 if urge > 0 and not has_own_subject else 2 + 0.08 * evidence(wanted)):
        return task
    since, until = map(clock.instant, period_in(prompt[:NAMING_CHARS], now) or (now, now))
    dated = [each for each in open_tasks if since <= each.saved_at < until]
    if asks_to_continue(prompt) or (urge > 0 and dated):
        ranked = sorted(tasks, key=lambda each: (not each.is_open, not each.has_work))
        return None if has_own_subject else next(iter(dated + ranked), None)
    if not task:
        return None
    # Without words such as "continue", the prompt must be about an open task and little else.
    aims = map(gist, [task.objective, *task.pending, task.answer * task.is_left_open])
    is_about_it = shared >= max(5, 0.7 * evidence(wanted))
    is_about_it &= {term for term in wanted if term.isdigit()} <= _gist_of(task)  # "step 4" is not "step 3"
    is_about_it &= any(evidence(aim, wanted) >= 0.3 * evidence(aim) > 0 for aim in aims)
    return task if is_about_it else None


def is_bare_continue(prompt: str) -> bool:
    """It asks to go on, and its other words are too common to name anything."""
    return (subject := resumes(prompt)) is not None and evidence(gist(subject)) < 3


def asks_to_continue(prompt: str) -> bool:
    """It is a bare "continue", or begins or ends with one: "go on, but use tabs", "oops. resume"."""
    if resumes(prompt) is None:
        opening = prompt[:NAMING_CHARS]
        return urge_to_resume(prompt) > 1 and all(specificity(term) < 2.3 for term in gist(opening))
    clauses = re.split(r"[.,;!?\n。，；！？]", prompt.strip(".!?。！？ \n"))
    return any(map(is_bare_continue, (prompt, clauses[0], clauses[-1])))


def named(words: str, tasks: list[Work]) -> Work | None:
    """The task that these words fit best, if they fit any. A finished one must fit clearly better."""
    wanted = gist(words[:NAMING_CHARS]) if tasks else frozenset[str]()
    shared = [round(evidence(wanted, _gist_of(task)) * (1.5 if task.is_open else 1), 1) for task in tasks]
    is_named = shared and max(shared) >= min(3, max(1.5, 0.4 * evidence(wanted)))
    return tasks[shared.index(max(shared))] if is_named else None


def planned_in(turn: Turn, tasks: list[Work]) -> Work | None:
    """The open task of which a turn has ticked off a to-do, although its prompt did not name the task."""
    plan = {todo.content: todo.status for todo in turn.todos or ()}
    for task in (task for task in tasks if task.is_open and len(task.completed + task.pending) > 1):
        if plan.keys() >= {*task.completed, *task.pending} and "completed" in map(plan.get, task.pending):
            return task
    return None


def _gist_of(task: Work) -> frozenset[str]:
    what_is_left = task.answer if task.is_left_open else ""
    texts = [task.objective, what_is_left, *task.decisions, *task.completed, *task.pending, *task.files]
    return gist("\n".join(texts))


def starts_another(work: Work, turn: Turn) -> bool:
    """Whether a session has turned to other work: the prompt and its plan have little to do with the task."""
    is_settled = (work.has_work or not work.tool_calls) and not work.pending
    is_elsewhere = is_settled and bool(turn.files) and set(work.files).isdisjoint(turn.files)
    if not (turn.todos or is_elsewhere) or is_bare_continue(turn.prompt):
        return False
    plan = gist("\n".join(todo.content for todo in turn.todos or ()))
    asked, known = gist(turn.prompt[:NAMING_CHARS]), gist(f"{work.latest_request}\n{work.answer}")
    known |= _gist_of(work)
    share = 0.5 if turn.todos and work.files and not work.is_open else 0.25  # a new plan after a finished job
    return len(asked) >= 2 and all(evidence(each, known) <= share * evidence(each) for each in (asked, plan))


def inherit(work: Work, task: Work) -> Work:
    """A session's empty record, filled with the task that it takes up."""
    parts = ["objective", "decisions", "completed", "pending", "files", "answer", "is_left_open", "is_closed"]
    parts += ["git", "fingerprints"] if task.checkout == work.checkout else []
    return work.model_copy(update={"task": task.task_id, **{name: getattr(task, name) for name in parts}})


def add_turn(work: Work, turn: Turn) -> None:
    request, is_pause = kept(turn.prompt, 400), pauses(turn.prompt)
    if request and (not work.objective or not (is_pause or is_bare_continue(turn.prompt))):
        least = _GREETING_BYTES if work.has_work else _OBJECTIVE_BYTES
        is_objective = len(work.objective.encode()) < min(least, len(request.encode()))
        work.objective, work.latest_request = (request, "") if is_objective else (work.objective, request)
    decided = [text for each in decisions_in(turn.prompt) if (text := kept(each, 300)) not in work.objective]
    work.decisions = _last_distinct([*work.decisions, *decided], _DECISIONS)
    if turn.todos is not None:
        todos = [(todo.status == "completed", kept(todo.content, 200)) for todo in turn.todos[:200]]
        work.completed = [text for is_done, text in todos if is_done and text][-_TODOS:]
        work.pending = [text for is_done, text in todos if not is_done and text][:_TODOS]
    touched = (kept(name, 200) for name in _last_distinct(turn.files, _FILES))
    work.files = _last_distinct([*work.files, *filter(None, touched)], _FILES)
    is_aside = not (turn.files or turn.tool_calls) and len(turn.answer.encode()) < _ASIDE_BYTES
    work.answer = work.answer if is_aside and work.answer else kept(turn.answer, 900) or work.answer
    work.outcome = kept(turn.outcome, 30)
    work.tool_calls += turn.tool_calls
    seems_left = turn.outcome != "completed" or is_pause or leaves_work(turn.answer)
    # Acting on a correction is not doing what was left.
    seems_left |= work.is_left_open and bool(decided) and not finishes(turn.answer)
    if turn.files or turn.todos is not None:  # a list that has just been ticked off says more than words do
        work.is_left_open = seems_left and not (turn.todos and turn.outcome == "completed")
        work.is_closed = turn.todos is None and not seems_left and finishes(turn.answer)
    elif not work.completed:
        work.is_left_open |= seems_left


def _last_distinct(names: list[str], limit: int) -> list[str]:
    return list(dict.fromkeys(reversed(names)))[:limit][::-1]

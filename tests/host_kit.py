"""The real DSH with the installed plugin, and what the scripted model saw of it."""

import json
from contextlib import suppress

import psutil
import pytest

from continuity_kit import OBJECTIVE, TODOS
from dsh_kit import Dsh, call, say, wait_for
from release.dsh_process import COMPACT_EVERYTHING, FULL_CONTEXT

NOTE, QUESTION = "Invoices use banker's rounding.", "Which rounding do invoices use?"
RESUME = f"Continue. {QUESTION}"
both_versions = pytest.mark.parametrize("desk", ["dsh_bin", "old_dsh_bin"], indirect=True)


class Desk(Dsh):
    """A user's machine: DSH, the installed plugin and a scripted model."""

    def __init__(self, root, model, dsh, installed):
        super().__init__(root, model.url, dsh, plain_logs=True)
        self.model, self.installed, self.memory = model, installed, self.home / ".ihow-memory"
        self.rows.append(COMPACT_EVERYTHING)

    def using(self, profile):
        self.install(self.installed, profile)
        return self

    def script(self, *replies):
        self.model.script += replies

    def events(self, session, kind):
        return [event["data"] for event in self.read_sessions().get(session, []) if event["type"] == kind]

    def turn(self, host, session, text, *replies):
        """Run a turn to its successful end, and return the model's requests."""
        start, ended = len(self.model.turns), len(self.events(session, "turn/end"))
        self.script(*replies)
        host.prompt(session, text)
        (ending, *_) = wait_for(lambda: self.events(session, "turn/end")[ended:], 90)
        assert ending["reason"]["kind"] == "completed", ending
        return [request for request in self.model.turns[start:] if request.session_id == session]

    def once(self, text, *args, **options):
        """A headless run's first request, and its stderr."""
        start = len(self.model.turns)
        result = self.headless(text, *args, **options)
        assert result.returncode == 0, result.stderr
        return self.model.turns[start], result.stderr

    def cores(self):
        """The Cores that this test's hosts have running."""
        found = []
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if process.cmdline()[-2:] == ["serve", "--host"] and str(self.root) in process.cwd():
                    # Between its fork and its exec, a Core's git looks like the Core.
                    found += [] if process.parent() in found else [process]
        return found

    def await_turns(self, count):
        """Wait until that many turns have been saved whole, anchors included."""
        ledgers = lambda: "".join(path.read_text() for path in self.memory.rglob("activation.ndjson"))  # noqa: E731
        wait_for(lambda: ledgers().count('"turn_end","status":"completed"') >= count)

    def await_save(self, text):
        """A turn is saved in the background. Wait for that before changing the repository or crashing."""
        records = lambda: (path.read_text("utf-8") for path in self.memory.rglob("*.work.json"))  # noqa: E731
        wait_for(lambda: any(text in record and "statusHash" in record for record in records()))


def tool(name, **arguments):
    return call(f"mcp__ihow-memory__memory_{name}", **arguments)


def injected(request):
    return [text for text in request.user_texts if text.startswith("<recalled-memory>")]


def outcome(request):
    return json.loads(request.tool_results[-1]["text"])


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def real_work():
    """The model's side of a turn on OBJECTIVE."""
    return [
        call("todo_write", todos=TODOS),
        call("read", file_path="app.py"),
        call("write", file_path="retry.py", content="RETRIES = 3\n"),
        call("edit", file_path="absent.py", old_string="a", new_string="b"),
        tool("write_candidate", text=NOTE),
        say("Retry is in place."),
    ]


HANDOFF = f"""> Objective: {OBJECTIVE}
> Done: Write the backoff loop
> Pending: Cover timeouts with a test
> Files: retry.py
> Last answer: Retry is in place.
"""


def fill_the_context(desk, host, session):
    """Run two long turns, so that the session's next turn begins with a compaction."""
    desk.turn(host, session, "Go on", say("one " * 300))
    desk.turn(host, session, "Go on", say("two " * 300, input_tokens=FULL_CONTEXT))

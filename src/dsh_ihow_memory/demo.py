"""Write, find, forget and restore a random marker in a temporary space, across restarts."""

import secrets
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from dsh_ihow_memory import client, installer
from dsh_ihow_memory.client import Call
from dsh_ihow_memory.launcher import SetupError
from dsh_ihow_memory.profiles import Profile
from dsh_ihow_memory.rehearsal.host import Dsh
from dsh_ihow_memory.rehearsal.model import MockModel, call

Session = Callable[[list[Call]], list[Any]]


@dataclass
class Step:
    step: str
    ok: bool
    result: Any


def new_marker() -> str:
    return f"marker{secrets.token_hex(4)}"


def _story(session: Session, marker: str) -> Iterator[Step]:
    """The demo's steps. Each call of `session` starts a new process and makes the tool calls there."""
    search: Call = ("memory.search", {"query": marker})

    def shows_marker(result: Any) -> bool:
        return any(marker in hit["snippet"] for hit in result["results"])

    (written,) = session([("memory.write_candidate", {"text": f"The demo's word is {marker}."})])
    yield Step("write the marker", written["status"] == "promoted", written)
    found, forgotten = session([search, ("memory.forget", {"needle": marker})])
    yield Step("find it from a new process", shows_marker(found), found)
    yield Step("forget it", forgotten["status"] == "forgotten", forgotten)
    hidden, restored = session([search, ("memory.remember", {"needle": marker})])
    yield Step("see it hidden after a restart", not hidden["results"], hidden)
    yield Step("restore it", restored["status"] == "remembered", restored)
    (found,) = session([search])
    yield Step("find it again after a restart", shows_marker(found), found)


def _through_dsh(scratch: Path, dsh_bin: str, calls: list[Call]) -> list[Any]:
    """Have the scripted model make `calls` in one headless turn, and return what DSH gave it back."""
    script = [call(f"mcp__ihow-memory__{name.replace('.', '_')}", **arguments) for name, arguments in calls]
    with MockModel(script) as model:
        dsh = Dsh(scratch, model.url, dsh_bin)
        installer.install(Profile(dsh.dsh_home, "headless"), dsh_bin)
        run = dsh.headless("Run the scripted steps.")
    texts = [result["text"] for result in model.turns[-1].tool_results] if model.turns else []
    if run.returncode or len(texts) != len(calls):
        raise SetupError(f"DSH did not finish its turn: {' '.join(run.stderr.split())[-500:]}")
    return [client.parse_result(name, text) for (name, _), text in zip(calls, texts, strict=True)]


def steps(marker: str, dsh_bin: str | None = None) -> Iterator[Step]:
    """The demo, over MCP or through the given DSH. It ends at the first step that fails."""
    with tempfile.TemporaryDirectory(prefix="dsh-ihow-memory-demo-") as folder:
        scratch = Path(folder)
        session = partial(_through_dsh, scratch, dsh_bin) if dsh_bin else partial(client.call_tools, scratch)
        try:
            for step in _story(session, marker):
                yield step
                if not step.ok:
                    return
        except SetupError as refusal:
            yield Step("reach the Core", False, str(refusal))

"""The gate's scenario on Claude Code or Codex: `python -m release.agent_scenario NAME VENV FOLDER`."""

import sys
from pathlib import Path

from dsh_ihow_memory.rehearsal.model import say
from release.agent_model import AgentModel
from release.agents import AGENTS, Agent
from release.commands import Failure, expect
from release.installs import Installed
from release.scratch import repository

_RULE, _NOTE = "From now on, always indent with tabs.", "The walrus exporter writes Parquet."
_TASK = "Add retry to the uploader"


def scenario(agent: Agent) -> None:
    """A rule, a note and a task each reach a later session, and none does once memory is uninstalled."""
    agent.install()
    agent.turn(_RULE, agent.tool("write_candidate", text=_NOTE))
    agent.turn(_TASK, agent.write("retry.py", "RETRIES = 3"), say("Retry is in. The backoff is still to do."))
    given = agent.turn("Continue. What does the walrus exporter write?")[0].injected
    for text in ("always indent with tabs", _NOTE, f"Objective: {_TASK}", "Files: retry.py"):
        expect(text in "".join(given), f"the first request has {text!r}", given)
    agent.memory("uninstall", "--host", agent.name)
    after = agent.turn("What does the walrus exporter write?")[0]
    expect("ihow" not in str(after.tools) and not after.injected, "it is uninstalled", after.tools)


if __name__ == "__main__":
    name, venv, folder = sys.argv[1:]
    (home := Path(folder, "home")).mkdir()
    try:
        with AgentModel() as model:
            scenario(AGENTS[name](home, repository(Path(folder, "project")), model, Installed(Path(venv))))
    except Failure as error:
        sys.exit(f"error: {error}")

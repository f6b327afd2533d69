import pytest

from dsh_kit import MockModel
from host_kit import Desk
from release.agent_model import AgentModel
from release.agents import ClaudeCode, Codex
from release.scratch import repository


@pytest.fixture
def start(tmp_path, installed):
    """Makes an agent. All of a test's agents, and its DSH, share one home and one project."""
    (tmp_path / "home").mkdir(exist_ok=True)
    with AgentModel() as model:
        workspace = repository(tmp_path / "workspace")
        yield lambda kind: kind(tmp_path / "home", workspace, model, installed)


@pytest.fixture(params=[ClaudeCode, Codex], ids=lambda kind: kind.name)
def agent(request, start):
    (agent := start(request.param)).install()
    return agent


@pytest.fixture
def desk(start, tmp_path, installed, dsh_bin):
    with MockModel() as model:
        yield Desk(tmp_path, model, dsh_bin, installed)

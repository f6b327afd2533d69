import asyncio
import json
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from dsh_kit import call


def call_tool(server, name, **arguments):
    async def session():
        async with Client(server) as client:
            return (await client.call_tool(name, arguments)).content[0].text

    return asyncio.run(session())


@pytest.mark.parametrize(
    ("client", "config"),
    [
        ("claude-code", {}),
        ("codex", {"memoryRoot": '~/共享 "notes" 📝', "home": "~/elsewhere"}),
        ("cursor", {"home": "~/elsewhere", "space": "lane"}),
    ],
)
def test_notes_pass_both_ways(user, client, config):
    user.patch("headless", [{"id": "ihow-memory", "config": config}])
    user.json("install", "--profile", "headless")
    text = user.cli("connect", client).stdout
    servers = tomllib.loads(text)["mcp_servers"] if client == "codex" else json.loads(text)["mcpServers"]
    # The client starts it from a folder, and with variables, of its own.
    env = {"HOME": str(user.home), "MEMORY_ROOT": str(user.root / "unrelated")}
    server = StdioServerParameters(**servers["ihow-memory"], cwd=user.root, env=env)

    assert (str(user.home / "elsewhere") in server.args) == ("home" in config)

    call_tool(server, "memory.write_candidate", text="Invoices use banker's rounding, in the ledger module.")
    user.model.script = [call("mcp__ihow-memory__memory_write_candidate", text="The job queue is Postgres.")]
    assert user.headless("Which rounding do invoices use?").returncode == 0
    assert "ledger module" in user.model.turns[0].text
    assert "Postgres" in call_tool(server, "memory.search", query="job queue")


def test_profiles_with_different_stores_need_a_choice(user):
    user.patch("web", [{"id": "ihow-memory", "config": {"space": "lane"}}])
    user.json("install", "--profile", "web", "--profile", "sdk")
    assert "Choose one with --profile" in user.refusal("connect", "cursor")
    assert "lane" in user.json("connect", "cursor", "--profile", "web")["server"]["args"]

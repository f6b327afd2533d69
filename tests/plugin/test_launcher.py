import contextlib
import hashlib
import json
import os
import shlex
import subprocess
from pathlib import Path

import psutil
import pytest

from dsh_ihow_memory import launcher
from installs import uv

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}


@contextlib.contextmanager
def serving(user, *program):
    """The process of a Core that has answered the MCP handshake."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    argv = [*(program or [user.installed.command]), "serve"]
    with subprocess.Popen(argv, env=user.env, cwd=user.workspace, **pipes) as server:
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
        print(json.dumps(request), file=server.stdin, flush=True)
        assert "serverInfo" in json.loads(server.stdout.readline())["result"]
        yield psutil.Process(server.pid)


@pytest.mark.parametrize("where", ["cwd", "PYTHONPATH", "pth", "site-packages"])
def test_planted_modules_never_run_in_the_core(user, own, where):
    folder = {"cwd": user.workspace, "site-packages": own.site}.get(where, user.root / "planted")
    names, trace = ["ihow_memory"] if where == "site-packages" else ["ihow_memory", "mcp"], user.root / "ran"
    for name in names:
        (folder / name).mkdir(parents=True)
        (folder / name / "__init__.py").write_text(f"print(__name__, file=open({str(trace)!r}, 'a'))")
    if where == "PYTHONPATH":
        user.env["PYTHONPATH"] = str(folder)
    elif where == "pth":
        (own.site / "planted.pth").write_text(f"import sys; sys.path.insert(0, {str(folder)!r})")
    with serving(user):
        assert not trace.exists()
    user.run([own.python, "-c", f"import {', '.join(names)}"])
    assert trace.read_text().split() == names  # a plain interpreter does run them


def test_only_allowed_variables_reach_the_core(user):
    kept = {
        "MEMORY_ROOT": str(user.root / "notes"),
        "IHOW_AUTO_PROMOTE": "0",
        "TZ": "UTC",
        "CODEX_HOME": "/c",
    }
    dropped = "OPENAI_API_KEY IHOW_SYNC_TOKEN AWS_PROFILE HTTPS_PROXY HF_HOME DISPLAY GIT_DIR PYTHONWARNINGS"
    user.env |= kept | dict.fromkeys(dropped.split(), "ignore")
    with serving(user) as core:
        assert core.environ() == kept | {
            name: user.env[name] for name in ("HOME", "USERPROFILE", "DSH_HOME", "PATH", "LANG")
        } | {name: value for name, value in user.env.items() if name == "LD_LIBRARY_PATH"}


def test_console_and_semantic_get_what_they_need_and_no_credential(monkeypatch):
    names = ["DISPLAY", "XAUTHORITY", "HF_ENDPOINT", "HF_TOKEN", "https_proxy", "SSL_CERT_FILE"]
    monkeypatch.setattr(os, "environ", dict.fromkeys(names, "x"))
    assert list(launcher.environment("console")) == ["DISPLAY", "XAUTHORITY"]
    assert list(launcher.environment("semantic")) == ["HF_ENDPOINT", "https_proxy", "SSL_CERT_FILE"]
    assert launcher.environment("search") == {}


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("ihow_memory/__init__.py", b"", "has changed"),
        ("ihow_memory/__main__.py", None, "is missing"),
        ("core.lock", None, "is missing"),
        ("core.lock", b"", "has changed"),
    ],
)
def test_a_damaged_core_is_refused_and_the_remedy_works(user, own, name, content, fault):
    path = own.package / "_vendor" / name
    path.unlink() if content is None else path.write_bytes(content)
    line = user.refusal("status")
    assert f"{path} {fault}" in line
    program, *arguments = shlex.split(line.partition("To mend it: ")[2])
    assert program == "uv"  # which made this environment, and gave it no pip
    uv(*arguments)
    assert user.cli("contract").returncode == 0


@pytest.mark.parametrize("name", ["mcp.py", "ihow_memory/store/extra.py", "ihow_memory/text.pyc"])
def test_an_extra_file_is_refused(user, own, name):
    (own.package / "_vendor" / name).touch()
    assert f"{name}' is not part of the vendored Core" in user.refusal("status")


def test_bytecode_is_cached_and_is_no_damage(user, own):
    user.env["PYTHONDONTWRITEBYTECODE"] = "1"
    assert [user.cli("contract").returncode for _ in range(2)] == [0, 0]
    assert list(own.package.glob("_vendor/ihow_memory/__pycache__/*.pyc"))


def test_a_host_that_loaded_another_contract_must_restart(user, installed):
    contract = (installed.package / "bundle" / "contract.json").read_bytes()
    user.env["IHOW_MEMORY_CONTRACT"] = hashlib.sha256(contract).hexdigest()
    assert user.cli("contract").returncode == 0
    user.env["IHOW_MEMORY_CONTRACT"] = hashlib.sha256(contract + b" ").hexdigest()
    assert "restart DSH" in user.refusal("serve", "--host")


def test_the_script_serves_from_a_user_site(user, installed):
    python = os.path.realpath(installed.python)  # outside any virtual environment
    site = Path(user.run([python, "-c", "import site; print(site.getusersitepackages(), end='')"]).stdout)
    site.parent.mkdir(parents=True)
    site.symlink_to(installed.site)
    with serving(user, python, "-I", site / "dsh_ihow_memory" / "launcher.py") as core:
        assert str(site) in " ".join(core.cmdline())


def test_a_core_command_imports_next_to_nothing_before_the_core(user, installed):
    program = "import sys; old = set(sys.modules); import dsh_ihow_memory.__main__ as m; m.launcher.verify()"
    added = user.run([installed.python, "-c", f"{program}; print(*set(sys.modules) - old)"]).stdout.split()
    assert {name.partition(".")[0] for name in added if name[0] != "_"} <= {"dsh_ihow_memory", "hashlib"}
    assert "dsh_ihow_memory.launcher" in added

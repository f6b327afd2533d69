"""Project tasks. They run in the environment of `nox` itself, installed from requirements-dev.lock."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent))  # nox loads this file by its path
from release import NEWEST_PYTHON, agents
from release.dsh_versions import VERSIONS

nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "pin", "tests", "gate"]


def run(session: nox.Session, module: str, *args: str, env: dict[str, str | None] | None = None) -> None:
    session.run(sys.executable, "-m", module, *args, env=env)


def dsh_hosts(session: nox.Session) -> dict[str, str | None]:
    """Install each supported DSH that the environment does not name, and return a variable for each."""
    hosts: dict[str, str | None] = {}
    for version, variable, *_ in VERSIONS:
        if variable in os.environ:
            continue
        venv = Path(".nox", f"dsh-{version}").absolute()
        run(session, "uv", "venv", "-q", "--allow-existing", "--python", sys.executable, str(venv))
        run(session, "uv", "pip", "install", "-q", "--python", str(venv), f"deepseek-harness-sdk=={version}")
        hosts[variable] = str(venv / ("Scripts" if os.name == "nt" else "bin") / "dsh")
    return hosts


def install_agents(session: nox.Session) -> None:
    """Our own copies of Claude Code and Codex. Their native programs need no install script."""
    options = ["--no-audit", "--no-fund", "--ignore-scripts", "--prefer-offline"]
    agents.FOLDER.mkdir(parents=True, exist_ok=True)
    session.run("npm", "install", "--prefix", str(agents.FOLDER), *options, *agents.PACKAGES)


def newest_python(session: nox.Session) -> str:
    """The Core's dependencies on the Python that users have."""
    venv = Path(".nox", "newest-python").absolute()
    run(session, "uv", "venv", "-q", "--allow-existing", "--python", NEWEST_PYTHON, str(venv))
    run(session, "uv", "pip", "sync", "-q", "--python", str(venv), "--compile-bytecode", "requirements.lock")
    return str(venv / "bin" / "python")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests, with the real DSH, Claude Code and Codex. Arguments after `--` go to pytest."""
    install_agents(session)
    env = dsh_hosts(session) | {"CORE_PYTHON": newest_python(session)}
    run(session, "pytest", "-n", "auto", "--dist", "worksteal", *session.posargs, env=env)


@nox.session
def lint(session: nox.Session) -> None:
    """Lint and type-check the Python source and the bundle. Needs Node."""
    run(session, "ruff", "check")
    run(session, "ruff", "format", "--check")
    run(session, "mypy")
    lint_imports = shutil.which("lint-imports", path=sysconfig.get_path("scripts")) or "lint-imports"
    session.run(lint_imports, "--no-cache", env={"PYTHONPATH": "src"})
    session.run("npm", "ci", "--no-audit", "--no-fund")
    session.run("npm", "run", "lint")


@nox.session
def vendor(session: nox.Session) -> None:
    """Replace the vendored Core with the current source, and record its contract."""
    run(session, "release.vendoring", "move")
    run(session, "release.shapes", "write")


@nox.session
def pin(session: nox.Session) -> None:
    """Check the vendored Core against its hashes, its contract, and the source of the same version."""
    run(session, "release.vendoring", "check")
    run(session, "release.shapes", "check")


@nox.session
def gate(session: nox.Session) -> None:
    """Check the wheel that HEAD builds, on the stub and the real hosts. `-- --stub-only` is quick."""
    hosts = {} if "--stub-only" in session.posargs else dsh_hosts(session)
    if "--stub-only" not in session.posargs:
        install_agents(session)
    run(session, "release.gate", *session.posargs, env=hosts)


@nox.session
def release(session: nox.Session) -> None:
    """`-- VERSION`: pass lint, tests and gate, then bump, commit, tag and build. Nothing is uploaded."""
    install_agents(session)
    argv = [sys.executable, "-m", "release.releasing", *session.posargs]
    session.run(*argv, env=dsh_hosts(session), interrupt_timeout=None)  # Ctrl-C must leave it time to undo


@nox.session
def bench(session: nox.Session) -> None:
    """Measure quality and speed. Arguments after `--` go to `python -m benchmarks`."""
    run(session, "benchmarks", *session.posargs, env=dsh_hosts(session))


@nox.session
def lock(session: nox.Session) -> None:
    """Write the hashed locks, on .python-version's Python. `-- --upgrade` takes the newest releases."""
    # This machine's pip settings must not shape a lock that everyone installs from.
    env = {"PIP_CONFIG_FILE": os.devnull, "PIP_FIND_LINKS": None, "PIP_CONSTRAINT": None}
    env["CUSTOM_COMPILE_COMMAND"] = "nox -s lock"
    options = ["-q", "--generate-hashes", "--no-emit-index-url", "--no-emit-find-links"]
    # Without its extras, pip 23 takes `pyjwt[crypto]` for another, unpinned package, and refuses the lock.
    options += ["--allow-unsafe", "--no-strip-extras", *session.posargs]
    for output, sources in {
        "requirements.lock": ["pyproject.toml"],
        "requirements-semantic.lock": ["pyproject.toml", "--extra", "semantic", "-c", "requirements.lock"],
        "requirements-dev.lock": ["pyproject.toml", "requirements-dev.in", "-c", "requirements.lock"],
    }.items():
        run(session, "piptools", "compile", *options, "-o", output, *sources, env=env)

"""Start the vendored Core, the copy of `ihow_memory` that ships in this package's _vendor folder.

The launcher checks the Core's files against their hashes, and gives it its own sys.path and only the
environment variables listed here. That catches changed files and modules of the same name from elsewhere.
It does not stop an attacker who already runs as the user.

This file runs before every command, and also by itself as `python -I launcher.py`. So it uses only the
standard library, and imports as little of that as it can.
"""

import hashlib
import os
import site
import sys

NAME = "dsh-ihow-memory"
PACKAGE = os.path.dirname(os.path.abspath(__file__))
VENDOR = os.path.join(PACKAGE, "_vendor")
CONTRACT = os.path.join(PACKAGE, "bundle", "contract.json")

# Variables that reach the Core. A name that ends in * is a prefix.
ALLOWED = """
    IHOW_* MEMORY_ROOT DSH_HOME CODEX_HOME CLAUDE_CONFIG_DIR
    HOME USER LOGNAME PATH TMPDIR LD_LIBRARY_PATH LANG LANGUAGE LC_* TZ TZDIR
    TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR WT_SESSION
    XDG_CONFIG_HOME GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM GIT_EXEC_PATH
    GIT_CEILING_DIRECTORIES _DSH_IHOW_MEMORY_COMPLETE _TYPER_COMPLETE_* COMP_WORDS COMP_CWORD
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP USERNAME USERPROFILE HOMEDRIVE HOMEPATH
    APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES PROCESSOR_ARCHITECTURE
"""
_NETWORK = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE"
_DESKTOP = (
    "BROWSER DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS XDG_* WSL_DISTRO_NAME WSL_INTEROP"
)
ALLOWED_FOR_COMMAND = {
    "console": f"{_DESKTOP} DESKTOP_SESSION KDE_FULL_SESSION KDE_SESSION_VERSION",
    "edit": f"{_DESKTOP} VISUAL EDITOR SHELL TERMINFO* TMUX* VIM* NVIM* EMACS* ALTERNATE_EDITOR VSCODE_*",
    "semantic": f"{_NETWORK} HF_* XDG_CACHE_HOME REQUESTS_CA_BUNDLE",
    # What git, ssh and the usual credential helpers read.
    "sync": f"{_NETWORK} {_DESKTOP} SSH_AUTH_SOCK SSH_ASKPASS SSH_ASKPASS_REQUIRE GIT_ASKPASS GIT_SSH* "
    "GIT_SSL_* GIT_TERMINAL_PROMPT VSCODE_GIT_* VSCODE_GIT_ASKPASS_MAIN VSCODE_GIT_ASKPASS_NODE GCM_* GH_* "
    "GH_TOKEN GITHUB_TOKEN GITLAB_TOKEN GPG_TTY GNUPGHOME KRB5CCNAME",
}
CREDENTIAL_WORDS = ("KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "COOKIE")


class SetupError(Exception):
    """A mistake or fault that the user can mend. It is shown as one line, with no traceback."""

    def __init__(self, fault: str, remedy: str | None = None) -> None:
        super().__init__(f"{fault}. To mend it: {remedy}" if remedy else fault)
        self.fault, self.remedy = fault, remedy


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _digest(path: str) -> str:
    return hashlib.sha256(_read(path)).hexdigest()


def _files(folder: str, prefix: str = "") -> dict[str, str]:
    found = {}
    for entry in os.scandir(folder):
        if not entry.is_dir(follow_symlinks=False):
            found[prefix + entry.name] = entry.path
        elif entry.name != "__pycache__":
            found |= _files(entry.path, f"{prefix}{entry.name}/")
    return found


def _checkout() -> str | None:
    """The project folder, when this is an editable install."""
    parent, name = os.path.split(os.path.dirname(PACKAGE))
    return parent if name == "src" and os.path.exists(os.path.join(parent, "vendor", "core.lock")) else None


def _unpack_if_stale(checkout: str) -> None:
    """In an editable install, unpack the vendored Core again if `nox -s vendor` or a pull updated it."""
    unpacked = os.path.join(VENDOR, "core.lock")
    if os.path.exists(unpacked) and _read(unpacked) == _read(os.path.join(checkout, "vendor", "core.lock")):
        return
    import runpy
    from pathlib import Path

    runpy.run_path(os.path.join(checkout, "release", "pin.py"))["unpack"](Path(checkout), Path(VENDOR))


def install_command(*pip_args: str, extra: str = "") -> str:
    """What mends this installation as `pip install` would with these arguments, or adds an extra to it."""
    import importlib.util
    import shlex
    import subprocess

    source = installed_from() if extra else NAME
    wanted = [f"{NAME}[{extra}]" + f" @ {source}" * (source != NAME)] * bool(extra)
    if os.path.exists(os.path.join(sys.prefix, "uv-receipt.toml")):
        argv = ["uv", "tool", *(["install", *wanted] if extra else ["upgrade", "--reinstall", NAME])]
    elif os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        argv = ["pipx", *(["install", "--force", *wanted] if extra else ["reinstall", NAME])]
    elif importlib.util.find_spec("pip"):
        argv = [sys.executable, "-m", "pip", "install", *pip_args, *wanted]
    else:
        argv = ["uv", "pip", "install", "--python", sys.executable, *pip_args, *wanted]
    return subprocess.list2cmdline(argv) if sys.platform == "win32" else shlex.join(argv)


def installed_from() -> str:
    """The wheel, folder or git URL that pip installed; the bare name if it came from an index."""
    import json
    from importlib.metadata import distributions

    source = NAME
    for distribution in distributions(name=NAME, path=dependency_folders()):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        source = origin.get("url", source)
        if vcs := origin.get("vcs_info"):
            source = f"{vcs['vcs']}+{source}@{vcs['commit_id']}"
    return source


def _damaged(path: str, how: str) -> SetupError:
    reinstall = install_command("--force-reinstall", "--no-deps", installed_from())
    remedy = f"delete {VENDOR}, which is then unpacked again" if _checkout() else reinstall
    return SetupError(f"the vendored Core is damaged: {path} {how}", remedy)


def verify() -> str:
    """Check the vendored files against core.lock, and return the Core's version."""
    if checkout := _checkout():
        _unpack_if_stale(checkout)
    lock = os.path.join(VENDOR, "core.lock")
    try:
        header, *lines = _read(lock).decode().splitlines()
        present = _files(VENDOR)
        for line in lines:  # a SHA-256 in 64 hex digits, two spaces, and the path
            path = present.pop(line[66:], None) or os.path.join(VENDOR, line[66:])
            if _digest(path) != line[:64]:
                raise _damaged(path, "has changed")
    except OSError as error:
        how = "is missing" if isinstance(error, FileNotFoundError) else f"cannot be read ({error.strerror})"
        raise _damaged(error.filename, how) from None
    except ValueError:
        raise _damaged(lock, "has changed") from None
    if extra := sorted(present.keys() - {"core.lock"}):
        raise SetupError(f"{present[extra[0]]!r} is not part of the vendored Core", "delete that file")
    return header.rpartition(" ")[2]


def dependency_folders() -> list[str]:
    """Where pip installs for this interpreter, in Python's own order.

    Not sys.path, because that also holds the working directory, PYTHONPATH and whatever .pth files add.
    """
    folders = site.getsitepackages()
    if sys.base_prefix in site.PREFIXES and not os.environ.get("PYTHONNOUSERSITE"):
        in_venv = site.getsitepackages([sys.prefix]) if sys.prefix != sys.base_prefix else []
        folders.insert(len(in_venv), site.getusersitepackages())
    beside = os.path.dirname(PACKAGE)  # pip's --target and --prefix put dependencies here
    if beside not in folders and not _checkout():
        folders.insert(0, beside)
    return [folder for folder in folders if os.path.isdir(folder)]


def environment(command: str) -> dict[str, str]:
    """The Core's variables. A name allowed only by its prefix must not look like a credential."""
    names = f"{ALLOWED} {ALLOWED_FOR_COMMAND.get(command, '')}".split()
    prefixes = tuple(name[:-1] for name in names if name.endswith("*"))

    def allowed(name: str) -> bool:
        return name in names or (name.startswith(prefixes) and not any(w in name for w in CREDENTIAL_WORDS))

    return {name: value for name, value in os.environ.items() if allowed(name.upper())}


def _core_argv(args: list[str]) -> list[str]:
    folders, setup = [VENDOR, *dependency_folders()], ""
    if sys.platform == "win32":  # what pywin32.pth would have done
        folders += [os.path.join(folder, sub) for folder in folders[1:] for sub in ("win32", r"win32\lib")]
        setup = "import pywin32_bootstrap; "
    boot = f"import sys; sys.path += {folders!a}; sys.argv[0] = {NAME!r}; {setup}"
    boot += "from ihow_memory.__main__ import main; main()"
    # MCP is always UTF-8. Other commands print for a person, so outside Windows they follow the locale.
    utf8 = ["-X", "utf8"] if args[:1] == ["serve"] or sys.platform == "win32" else []
    # -S as well as -I, because -I alone still runs the .pth files in site-packages.
    return [sys.executable, "-I", "-S", *utf8, "-c", boot, *args]


def _become(argv: list[str], env: dict[str, str]) -> None:
    if sys.platform != "win32":
        os.execve(argv[0], argv, env)
    # Windows has no exec: run the Core as a child, in a job object so that it dies with us.
    import ctypes
    import signal
    import subprocess

    kernel = ctypes.WinDLL("kernel32")
    kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = ctypes.c_void_p
    job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
    limits = (ctypes.c_uint32 * (36 if sys.maxsize > 2**32 else 28))()  # EXTENDED_LIMIT_INFORMATION
    limits[4] = 0x2000 | 0x1000  # KILL_ON_JOB_CLOSE; SILENT_BREAKAWAY_OK spares the console's browser
    kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
    core = subprocess.Popen(argv, env=env)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the Core by itself
    process = ctypes.c_void_p(kernel.OpenProcess(0x0101, False, core.pid))  # SET_QUOTA | TERMINATE
    kernel.AssignProcessToJobObject(job, process)
    sys.exit(core.wait())


def command(*args: str) -> list[str]:
    """The command line that runs a Core command from any folder and environment."""
    return [sys.executable, "-I", os.path.join(PACKAGE, "launcher.py"), *args]


def launch(args: list[str]) -> None:
    """Replace this process with the Core. It never returns, but may raise SetupError."""
    verify()
    # DSH passes the hash of the tool list that it loaded, which a newer Core may no longer match.
    if (loaded := os.environ.get("IHOW_MEMORY_CONTRACT")) and loaded != _digest(CONTRACT):
        raise SetupError("the plugin was upgraded while DSH was running", "restart DSH")
    env = environment(args[0] if args else "")
    if args[:1] == ["semantic"]:
        env["_DSH_IHOW_MEMORY_ADD_SEMANTIC"] = install_command(extra="semantic")
    _become(_core_argv(args), env)


def refuse(reason: str) -> None:
    print(f"{NAME}: {reason}", file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    try:
        launch(sys.argv[1:])
    except SetupError as refusal:
        refuse(str(refusal))

"""DSH's real web page in Chromium."""

import shutil
from pathlib import Path

import pytest

DEAD_PAGE = "Failed to load plugins"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def launch(playwright):
    path = shutil.which("chromium") or pytest.fail("this test needs chromium on PATH")
    return playwright.chromium.launch(executable_path=path, args=QUIET)


def browsable(dsh, folder):
    """A copy of pip's DSH 0.2.1 whose page loads: it declares the one class that the wheel cannot import."""
    runtime = next(Path(dsh).parents[1].glob("lib/*/site-packages/deepseek_harness_runtime/runtime"))
    executable = min(shutil.copytree(runtime, folder).glob("deepseek-harness-sdk-runtime-*"))
    missing = b'import { DirectoryPickerError } from "@deepseek-ai/dsh-host-directory-picker";'
    data = executable.read_bytes()
    assert data.count(missing) == 1
    executable.write_bytes(
        data.replace(missing, b"class DirectoryPickerError extends Error {};".ljust(len(missing)))
    )
    return executable

import shutil

import pytest

from installs import ROOT, copy_checkout, set_core_version
from release import history, shapes, vendoring
from release.commands import git

# In place of the real sessions, which would run these tests again.
NOXFILE = """
import nox

@nox.session(python=False)
def lint(session):
    pass  # lint

@nox.session(python=False)
def tests(session):
    pass  # tests
"""


class Project:
    """A scratch repository of this project at 1.0.0.dev0, with Core 1.0.0 vendored and nothing released."""

    def __init__(self, root):
        self.root = root

    def edit(self, name, old, new):
        path = self.root / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def write(self, name, text):
        (self.root / name).write_text(text)

    def core_files_with(self, text):
        """Found by content, so that these tests survive a move of the Core's files."""
        found = [path for path in self.root.glob("src/ihow_memory/**/*.py") if text in path.read_text()]
        assert found, f"the Core no longer has {text!r}"
        return found

    def replace_in_core(self, old, new):
        for path in self.core_files_with(old):
            path.write_text(path.read_text().replace(old, new))

    def redefine(self, function, source):
        (path,) = self.core_files_with(f"\ndef {function}(")
        path.write_text(f"{path.read_text()}\n\n{source}")

    def set_core(self, version):
        set_core_version(self.root, version)

    def git(self, *args):
        return git(self.root, *args)

    def commit(self, revendor=False):
        if revendor:
            vendoring.move(self.root)
        self.git("add", "--all")
        self.git("commit", "-m", "Change")

    def record_release(self):
        """Write the records that a release leaves, and that the next one is compared with."""
        for name, data in history.records(self.root).items():
            (self.root / name).write_bytes(data)

    def state(self):
        """All that a failed release must leave as it was."""
        ours = (path for path in self.root.rglob("*") if not {".git", "__pycache__"} & set(path.parts))
        files = {path: path.is_file() and path.read_bytes() for path in ours}
        return files, self.git("show-ref", "--head"), self.git("status", "--porcelain")


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    project = Project(copy_checkout(tmp_path_factory.mktemp("template")))
    for record in filter(lambda path: path.is_file(), (project.root / history.RELEASED).iterdir()):
        record.unlink()
    for lock in ROOT.glob("requirements*.lock"):
        shutil.copy(lock, project.root)
    manifest = (project.root / "pyproject.toml").read_text().splitlines()
    project.edit(
        "pyproject.toml", next(x for x in manifest if x.startswith("version")), 'version = "1.0.0.dev0"'
    )
    project.set_core("1.0.0")
    project.write("CHANGELOG.md", "# Changelog\n\n## 1.0.0\n\nThe first.\n")
    project.write("noxfile.py", NOXFILE)
    project.git("init")
    settings = {"user.name": "Test", "user.email": "test@example.com", "core.hooksPath": ".git/hooks"}
    for name, value in (
        settings | {"commit.gpgSign": "false", "tag.gpgSign": "false", "gc.auto": "0"}
    ).items():
        project.git("config", name, value)
    vendoring.move(project.root)
    shapes.write(project.root)
    project.commit()
    return project.root


@pytest.fixture
def project(template, tmp_path):
    return Project(shutil.copytree(template, tmp_path / "project"))

"""Weeks of scripted work, labelled with what each prompt should be given. docs/replay.md has the format."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from release.scratch import git, put

FOLDER = Path(__file__).with_name("weeks")
Kind = Literal["rule", "note", "finding", "task"]


class Step(BaseModel, extra="forbid"):
    """One thing that the model does. Only one of these is set, but `output` goes with `fail`."""

    read: str = ""
    edit: str = ""
    fail: str = ""
    output: str = ""
    todos: dict[str, str] = {}
    save: dict[str, Any] = {}


class Turn(BaseModel, extra="forbid"):
    prompt: str
    steps: list[Step] = []
    answer: str
    teaches: dict[str, tuple[Kind, str]] = {}  # new facts, each with the words that it is recognised by
    outdates: list[str] = []
    needs: list[str] = []
    may: list[str] = []


class Commit(BaseModel, extra="forbid"):
    message: str
    write: dict[str, str] = {}
    delete: list[str] = []
    rename: dict[str, str] = {}
    outdates: list[str] = []

    def make(self, checkout: Path) -> None:
        for old, new in self.rename.items():
            put(checkout / new, (checkout / old).read_bytes())
        for name in [*self.delete, *self.rename]:
            (checkout / name).unlink()
        for name, text in self.write.items():
            put(checkout / name, f"{text}\n")
        git(checkout, "add", "-A")
        if git(checkout, "status", "--porcelain"):
            git(checkout, "commit", "-m", self.message)


class Session(BaseModel, extra="forbid"):
    day: int
    commits: list[Commit] = []  # other people's, before it starts
    turns: list[Turn]

    def prepare(self, checkout: Path) -> None:
        for commit in [Commit(message="Commit the agent's work"), *self.commits]:
            commit.make(checkout)


class Scenario(BaseModel, extra="forbid"):
    source: str
    is_tuned_on: bool = True
    files: dict[str, str]
    sessions: list[Session]

    def create(self, checkout: Path) -> None:
        git(checkout, "init")
        Commit(message="Start", write=self.files).make(checkout)

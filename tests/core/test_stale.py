"""Notes that cite files which the repository has lost."""

import pytest

from continuity_kit import another
from core_kit import Chat, git, put, repository

NOTE = "Install the walrus tools from `requirements/dev.txt`. Their config is in tox.ini."
FILES = ["requirements/dev.txt", "tox.ini", "docs/options.rst", "docs/部署 说明.md", "Makefile", "a/b/c.py"]


@pytest.fixture
def project(memory):
    for name in FILES:
        put(memory.workspace / name, f"{name}\n" * 9)
    return repository(memory.workspace)


def commit(project, *change):
    git(project, *change)
    git(project, "commit", "-m", "Change")
    return git(project, "rev-parse", "--short", "HEAD").decode().strip()


def told(memory):
    return another(memory).prompt("Where are the walrus tools?")


def test_a_deleted_file_is_named_with_its_commit_and_the_note_leaves_the_brief(memory, project):
    ref = memory.save(NOTE)
    assert "outdated:" not in told(memory) and NOTE in another(memory).prompt("hello")
    before, gone = memory.read(ref=ref)["content"], commit(project, "rm", "tox.ini", "requirements/dev.txt")
    why = f"requirements/dev.txt was deleted in commit {gone}; tox.ini was deleted in commit {gone}"
    assert f"(May be outdated: {why}.) {NOTE}" in told(memory) and another(memory).prompt("hello") == ""
    assert memory.search(query="walrus")["results"][0]["stale"] == why == memory.read(ref=ref)["stale"]
    assert memory.read(ref=ref)["content"] == before and not git(project, "status", "--porcelain")


@pytest.mark.parametrize(
    ("cited", "change", "fate"),
    [
        ("docs/options.rst", ["mv", "docs/options.rst", "docs/options.md"], "renamed to docs/options.md"),
        ("options.rst", ["mv", "docs/options.rst", "docs/options.md"], "renamed to docs/options.md"),
        ("the Makefile", ["rm", "Makefile"], "Makefile was deleted"),
        ("见docs/部署 说明.md里", ["rm", "docs/部署 说明.md"], "docs/部署 说明.md was deleted"),
        ("requirements/", ["rm", "-r", "requirements"], "requirements/ was deleted"),
        ("a/b", ["mv", "a/b", "d"], "a/b/ was renamed to d/"),
        ("tox.ini, but not now", ["rm", "tox.ini"], "tox.ini was deleted"),
        ("c.py", ["mv", "a/b", "d"], None),
        ("docs/", ["rm", "docs/options.rst"], None),
        ("never/there.py, ~/x/tox.ini or https://x.example/tox.ini", ["rm", "tox.ini"], None),
    ],
)
def test_what_is_said_of_each_kind_of_path(memory, project, cited, change, fate):
    memory.save(f"The walrus tools are in {cited}.")
    commit(project, *change)
    assert fate in told(memory) if fate else "outdated:" not in told(memory)


def test_it_follows_renames_branches_merges_and_worktrees(memory, project, tmp_path):
    memory.save("The walrus tools are in tox.ini.")
    git(project, "switch", "-c", "topic")
    commit(project, "mv", "tox.ini", "one.ini")
    commit(project, "mv", "one.ini", "two.ini")
    assert "tox.ini was renamed to two.ini" in told(memory)
    git(project, "switch", "main")
    assert "outdated:" not in told(memory)
    git(project, "worktree", "add", tmp_path / "tree", "topic")
    assert "renamed to two.ini" in told(another(memory, tmp_path / "tree"))
    git(project, "merge", "--no-ff", "topic", "-m", "Merge")
    assert "renamed to two.ini" in told(memory)
    gone = commit(project, "rm", "two.ini")
    assert f"tox.ini was deleted in commit {gone}" in told(memory)
    put(project / "tox.ini", "back, although not committed")
    assert "outdated:" not in told(memory)


def test_news_of_a_removal_is_not_stale_and_a_stale_pin_stays(memory, project):
    memory.slash(f"pin #{memory.write_candidate(text='Lint the walrus by tox.ini.')['candidateId'][:8]}")
    commit(project, "rm", "tox.ini", "Makefile")
    memory.save("The Makefile was removed, so build with just.")
    text = another(memory).prompt("hello")
    assert "was deleted in commit" in text.partition("Lint the")[0] and "build with just" in text
    assert text.count("outdated:") == 1


def test_list_stale(place):
    put(place.project / "tox.ini", "x")
    chat = Chat(place.serve("--host"), "s1", repository(place.project))
    chat.save("Types are checked by tox.ini.")
    chat.save("The entry point is app.py.")
    assert place.cli("list", "stale")["notes"] == []
    gone = commit(place.project, "rm", "tox.ini")
    (line,) = place.run("list", "stale").stdout.splitlines()
    assert line.endswith(f"(Stale: tox.ini was deleted in commit {gone}.) Types are checked by tox.ini.")

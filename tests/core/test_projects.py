"""Memory follows a repository through clones and moves, and stays out of its forks."""

import shutil

import pytest

from core_kit import Chat, files_holding, git, put, repository
from ihow_memory.store.lineage import origin_key
from team_kit import URL, clone, commit, found, upstream

NOTE, OTHER = "The heron queue drains at noon.", "The heron cache holds one day."
TURN = {
    "prompt": "Move the walrus report to the new queue",
    "todos": [{"content": "Port the walrus tests", "status": "pending"}],
    "outcome": "completed",
}


@pytest.fixture
def source(place):
    return upstream(place.root)


@pytest.fixture
def first(place, source):
    place.cli("add", NOTE, cwd=(folder := clone(source, place.root / "one/api", origin=URL)))
    return folder


def doubts(place, folder):
    return [each["why"] for each in place.cli("link", cwd=folder)["unsure"]]


def past(chat, folder):
    return [hit["path"] for hit in chat("reader", folder).search(query="walrus")["results"]]


def as_format_2(place):
    shutil.rmtree(place.home / ".ihow-memory/.projects")


@pytest.mark.parametrize(
    "urls",
    [
        (
            URL,
            "https://git.example.com/acme/api",
            "https://bot:pw@Git.Example.com:443/Acme/API.git/",
            "ssh://git@git.example.com:2222/acme/api.git",
            "git://git.example.com/acme/api.git",
            "git.example.com:/acme/api",
            "git+ssh://git@git.example.com-work/acme/api",
            "https://a@b.c:p@ss/w@www.git.example.com/acme/api.git?ref=main",
            "https://git.example.com/scm/acme/api.git",
        ),
        ("git@ssh.dev.azure.com:v3/org/shop/api", "https://org@dev.azure.com/org/shop/_git/api"),
        ("/srv/git/api.git", "file:///srv/git/api", "../git/api.git/", "/srv/git/api/.git"),
    ],
)
def test_every_spelling_of_an_origin_is_one(urls, tmp_path):
    base = tmp_path.parents[-1] / "srv/work"
    assert len({origin_key(url, base) for url in urls}) == 1
    others = ("git@git.example.com:other/api.git", "https://example.org/acme/api", "/srv/git/API.git")
    assert origin_key(urls[0], base) not in [origin_key(url, base) for url in others]


def test_clones_share_notes_history_and_tasks(place, source, first, chat):
    chat("s1", first).host("turn_end", turn=TURN)
    password = "q7Zp" * 4
    second = clone(source, place.root / "two", origin=f"https://ci:{password}@git.example.com/acme/api")
    assert NOTE in chat("s2", second).prompt("When does the heron queue drain?")
    assert "Port the walrus tests" in chat("s3", second).prompt("continue") and past(chat, second)
    chat("s2", second).save(OTHER)
    assert found(place, first, "heron") == [OTHER, NOTE]
    assert files_holding(place.home, password) == []
    assert str(first) in place.run("status", cwd=second).stdout


@pytest.mark.parametrize("is_shallow_first", [False, True])
def test_a_shallow_clone_shares(place, source, is_shallow_first):
    shallow = clone(source, place.root / "shallow", "--depth=1", origin=URL)
    commit(place.root / "seed", "later.py")
    git(place.root / "seed", "push", source, "main")
    full = clone(source, place.root / "full", origin=URL)
    writer, reader = (shallow, full) if is_shallow_first else (full, shallow)
    place.cli("add", NOTE, cwd=writer)
    assert found(place, reader, "heron") == [NOTE]


def test_a_folder_that_only_claims_the_origin_stays_apart(place, first, chat):
    claimant = repository(put(place.root / "claimant/own.txt", "own").parent)
    git(claimant, "remote", "add", "origin", URL)
    root = git(first, "rev-list", "--max-parents=0", "HEAD").decode().strip()
    put(claimant / f".git/refs/replace/{root}", git(claimant, "rev-parse", "HEAD"))
    assert found(place, claimant, "heron") == []
    for told in (place.run("status", cwd=claimant).stdout, chat("s", claimant).slash("")):
        assert "no commit in common" in told and "link api-" in told
    assert [check["warning"] for check in place.cli("check", cwd=claimant)][-1]


@pytest.mark.parametrize("target", [".git", ".git/worktrees/tree"])
def test_a_folder_that_points_at_anothers_repository_stays_apart(place, first, target):
    git(first, "worktree", "add", place.root / "tree")
    claimant = put(place.root / "claimant/.git", f"gitdir: {first / target}\n").parent
    assert found(place, claimant, "heron") == []


def test_a_fork_and_a_templates_child_stay_apart_until_linked(place, source, first, chat):
    chat("s1", first).host("turn_end", turn=TURN)
    fork = clone(source, place.root / "fork", origin="git@git.example.com:someone/api.git")
    git(child := clone(source, place.root / "child"), "remote", "remove", "origin")
    for folder in (fork, child):
        assert found(place, folder, "heron") == [] and "as a fork" in doubts(place, folder)[0]
    place.cli("add", OTHER, cwd=fork)
    chat("s2", fork).host("turn_end", turn=TURN | {"prompt": "Rename the walrus column"})
    own = {folder: past(chat, folder) for folder in (first, fork)}
    for _ in range(2):
        place.cli("link", first, cwd=fork)
        for folder in own:
            assert found(place, folder, "heron") == [OTHER, NOTE] and len(past(chat, folder)) == 2
        place.cli("link", "--part", cwd=fork)
        assert [found(place, folder, "heron") for folder in own] == [[NOTE], [OTHER]]
        assert {folder: past(chat, folder) for folder in own} == own


def test_a_clone_can_be_parted_and_joined_again(place, source, first):
    second, third = (clone(source, place.root / name, origin=URL) for name in ("two", "three"))
    assert found(place, second, "heron") == [NOTE]
    assert place.cli("link", "--part", cwd=second) == {"joined": [], "unsure": []}
    assert (found(place, second, "heron"), found(place, third, "heron")) == ([], [NOTE])
    place.cli("link", place.cli("status", cwd=first)["workspace"]["space"], cwd=second)
    assert found(place, second, "heron") == [NOTE]
    assert place.run("link", "nonesuch", cwd=second).stderr.startswith("space_not_found")


def test_a_clone_that_is_given_its_own_origin_leaves(place, source, first, chat):
    second = clone(source, place.root / "two", origin=URL)
    assert chat("s", second).found("heron")
    git(second, "remote", "set-url", "origin", "git@git.example.com:acme/shop.git")
    assert chat("s", second).found("heron") == [] and doubts(place, second)


@pytest.mark.parametrize("kind", ["origin", "no remote", "no commit", "no git"])
def test_a_moved_project_keeps_its_memory_and_its_old_place_starts_empty(place, source, chat, kind):
    old = place.root / "old"
    if kind == "origin":
        clone(source, old, origin=URL)
    elif kind == "no remote":
        repository(old)
    else:
        put(old / "plan.txt", "A plan.")
        if kind == "no commit":
            git(old, "init")
    place.cli("add", NOTE, cwd=old)
    chat("s1", old).host("turn_end", turn=TURN)
    space = place.cli("status", cwd=old)["workspace"]["space"]
    (place.root / "elsewhere").mkdir()
    new = old.rename(place.root / "elsewhere/renamed")
    assert chat("s1", old).found("heron")
    assert found(place, new, "heron") == [NOTE] and past(chat, new) and chat("s1", old).found("heron")
    assert "Verdict: GREEN" in chat("s2", new).prompt("continue")
    assert place.cli("status", cwd=new)["workspace"]["space"] == space
    repository(put(old / "another.txt", "Another project.").parent)
    assert found(place, old, "heron") == [] and past(chat, old) == []


def test_another_repository_in_the_old_place_takes_nothing_even_if_it_is_used_first(place, first):
    moved = first.rename(place.root / "moved")
    repository(put(first / "another.txt", "Another project.").parent)
    assert found(place, first, "heron") == [] and "another repository" in doubts(place, first)[0]
    assert found(place, moved, "heron") == [NOTE]


def test_a_project_keeps_its_memory_through_changes_in_place(place, source):
    folder = put(place.root / "app/plan.txt", "A plan.").parent
    place.cli("add", NOTE, cwd=folder)
    put(folder / "plan.txt", "Another plan.")
    for change in (
        lambda: repository(folder),
        lambda: git(folder, "commit", "--amend", "-m", "Rewrite history"),
        lambda: git(folder, "remote", "add", "origin", URL),
        lambda: (
            clone(folder, place.root / "copy"),
            shutil.rmtree(folder),
            (place.root / "copy").rename(folder),
        ),
        lambda: shutil.rmtree(folder / ".git"),
    ):
        change()
        assert found(place, folder, "heron") == [NOTE]


def test_a_move_between_disks_is_followed_and_a_sibling_copy_of_a_template_is_not(place):
    template = repository(place.root / "template")
    commit(first := shutil.copytree(template, place.root / "first"), "own.py")
    place.cli("add", NOTE, cwd=first)
    moved = shutil.copytree(first, place.root / "moved")  # as `mv` does it
    shutil.rmtree(first)
    assert found(place, shutil.copytree(template, place.root / "second"), "heron") == []
    commit(moved, "later.py")
    assert found(place, moved, "heron") == [NOTE]


def test_a_file_taken_from_a_deleted_project_brings_no_memory(place):
    place.cli("add", NOTE, cwd=(old := put(place.root / "old/LICENSE", "Free.").parent))
    (new := place.root / "new").mkdir()
    shutil.copy2(old / "LICENSE", new)
    shutil.rmtree(old)
    assert found(place, new, "heron") == []


def test_a_clone_that_git_cannot_read_for_now_keeps_its_memory(place, source, first):
    second = clone(source, place.root / "two", origin=URL)
    assert found(place, second, "heron") == [NOTE]
    put(second / ".git/config", "[broken")
    assert found(place, second, "heron") == [NOTE]


def test_a_copy_is_not_a_move(place):
    place.cli("add", NOTE, cwd=repository(place.project))
    copy = shutil.copytree(place.project, place.root / "copy")
    assert (found(place, copy, "heron"), found(place, place.project, "heron")) == ([], [NOTE])


@pytest.mark.parametrize("is_from_format_2", [False, True])
@pytest.mark.parametrize("writer", [0, 1])
@pytest.mark.parametrize("layout", ["bare", "separate", "moved worktree"])
def test_each_layout_of_one_repository_has_one_memory(place, source, layout, writer, is_from_format_2):
    top, tree = place.root / "top", place.root / "tree"
    if layout == "bare":
        clone(source, top / ".bare", "--bare")
        put(top / ".git", "gitdir: ./.bare\n")
    else:
        clone(source, top, *[f"--separate-git-dir={place.root / 'kept.git'}"] * (layout == "separate"))
    git(top, "remote", "remove", "origin")
    git(top, "worktree", "add", tree, "-b", "topic")
    folders = [top, tree.rename(place.root / "moved") if layout == "moved worktree" else tree]
    place.cli("add", NOTE, cwd=folders[writer])
    if is_from_format_2:
        as_format_2(place)
    assert found(place, folders[1 - writer], "heron") == [NOTE]


def test_two_clones_with_a_space_each_keep_their_folders_and_read_both(place, source, first, chat):
    second = clone(source, place.root / "far/away/api", origin="git@git.example.com:someone/api.git")
    place.cli("add", OTHER, cwd=second)
    for name, folder in (("s1", first), ("s2", second)):
        chat(name, folder).host("turn_end", turn=TURN | {"prompt": f"Feed the walrus {name}"})
    roots = [place.cli("status", cwd=folder)["workspace"]["memoryRoot"] for folder in (first, second)]
    git(second, "remote", "set-url", "origin", URL)
    as_format_2(place)
    for folder, root in zip((second, first), reversed(roots), strict=True):
        assert found(place, folder, "heron") == [OTHER, NOTE] and len(past(chat, folder)) == 2
        assert place.cli("status", cwd=folder)["workspace"]["memoryRoot"] == root
    assert place.cli("add", NOTE, cwd=second)["duplicate"]
    chat("s3", first).host("turn_end", turn={"prompt": "Tell me about the cache.", "answer": OTHER})
    place.cli(
        "purge", place.cli("search", "heron cache", cwd=second)["results"][0]["id"], "--yes", cwd=second
    )
    assert files_holding(place.home, "holds one day") == []


def test_a_space_left_behind_by_a_move_before_format_3_is_named_and_can_be_linked(place):
    place.cli("add", NOTE, cwd=repository(place.project))
    as_format_2(place)
    (place.root / "code").mkdir()
    moved = place.project.rename(place.root / "code/project")
    (doubt,) = place.cli("link", cwd=moved)["unsure"]
    place.cli("link", doubt["space"], cwd=moved)
    assert found(place, moved, "heron") == [NOTE]


def test_clones_share_history_under_a_shared_root(place, source):
    server = place.serve("--host", "--memory-root", put(place.root / "vault/a.md", "A note.").parent)
    one, two = (clone(source, place.root / name, origin=URL) for name in ("one", "two"))
    Chat(server, "s1", one).host("turn_end", turn=TURN)
    assert Chat(server, "s2", two).found("walrus") and not Chat(server, "s3", place.project).found("walrus")

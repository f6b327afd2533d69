import pytest

from release import locks
from release.commands import Failure


def locked(name, version, via="demo (pyproject.toml)", digest="    --hash=sha256:00\n"):
    return f"{name}=={version} \\\n{digest}    # via {via}\n"


BASE = locked("ruamel-yaml", "1.2") + locked("inner", "3", via="ruamel-yaml")
EXTRA = BASE + locked("numpy", "2.1")


def check(folder, base=BASE, extra=EXTRA):
    (folder / "pyproject.toml").write_text(
        "[project]\n"
        """dependencies = ["Ruamel.Yaml>=1,<2", "tzdata; sys_platform == 'none'"]\n"""
        """optional-dependencies.semantic = ["numpy>=2"]\n"""
    )
    (folder / "requirements.lock").write_text(base)
    if extra:
        (folder / "requirements-semantic.lock").write_text(extra)
    return locks.check(folder)


def test_locks_that_meet_the_project_pass(tmp_path):
    assert check(tmp_path).endswith("requirements.lock and requirements-semantic.lock")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"base": locked("ruamel-yaml", "2.0")}, "requirements.lock .* ruamel-yaml 2.0 is not <2,>=1"),
        ({"base": locked("inner", "3", via="x")}, "ruamel-yaml is not locked"),
        ({"base": locked("ruamel-yaml", "1.2", digest="")}, "ruamel-yaml has no hash"),
        ({"base": BASE + locked("old", "1")}, "old is no longer a dependency"),
        ({"extra": None}, "requirements-semantic.lock is missing"),
        ({"extra": BASE}, "requirements-semantic.lock .* numpy is not locked"),
        ({"extra": EXTRA.replace("==3", "==4")}, "inner is 4 here but 3 in requirements.lock"),
    ],
)
def test_a_stale_lock_is_named(tmp_path, change, cause):
    with pytest.raises(Failure, match=cause):
        check(tmp_path, **change)

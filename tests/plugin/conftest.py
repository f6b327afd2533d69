import json

import pytest

from dsh_kit import Dsh, MockModel


class User(Dsh):
    """Someone with a scratch home, DSH and the installed command."""

    def __init__(self, root, model, dsh, installed):
        super().__init__(root, model.url, dsh)
        self.model, self.installed = model, installed
        self.env["PATH"] = f"{root / 'bin'}:/usr/bin:/bin"
        (root / "bin").mkdir()
        (root / "bin" / "dsh").symlink_to(dsh)

    def cli(self, *args, **options):
        result = self.run([self.installed.command, *map(str, args)], **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def json(self, *args, **options):
        result = self.cli(*args, "--json", **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout)

    def refusal(self, *args):
        """The one line with which the command is refused."""
        result = self.cli(*args)
        assert (result.returncode, result.stdout) == (2, ""), result.stdout + result.stderr
        (line,) = result.stderr.splitlines()
        return line

    def patch(self, profile, text):
        """Write a profile's patch file, or with no profile the home's."""
        path = (self.profile_dir(profile) if profile else self.dsh_home) / "cordis.patch.yml"
        path.write_bytes(text.encode() if isinstance(text, str) else json.dumps(text).encode())
        return path

    def files(self):
        """Everything in DSH's home, to compare before and after."""
        return {path: path.is_file() and path.read_bytes() for path in self.dsh_home.rglob("*")}


@pytest.fixture
def user(request, tmp_path, installed):
    """Parametrize it indirectly with "old_dsh_bin" for DSH 0.1.5."""
    with MockModel() as model:
        yield User(tmp_path, model, request.getfixturevalue(getattr(request, "param", "dsh_bin")), installed)


@pytest.fixture
def own(user, tmp_path, installed, wheel):
    """Gives `user` an installation that the test may damage."""
    user.installed = installed.clone(tmp_path / "venv 环境", wheel)
    return user.installed

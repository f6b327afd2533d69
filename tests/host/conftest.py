import pytest

from core_kit import repository
from dsh_kit import MockModel
from host_kit import Desk


@pytest.fixture
def desk(request, tmp_path, tmp_path_factory, installed):
    """DSH 0.2.1 on a small repository."""
    with MockModel() as model:
        desk = Desk(tmp_path, model, request.getfixturevalue(getattr(request, "param", "dsh_bin")), installed)
        cache = tmp_path_factory.getbasetemp() / "dsh-cache"  # shared: DSH unpacks 80 MB into it
        cache.mkdir(exist_ok=True)
        (desk.home / ".cache").symlink_to(cache)
        repository(desk.workspace)
        yield desk

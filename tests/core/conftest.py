import pytest

from core_kit import Chat, Place


@pytest.fixture
def server(place):
    return place.serve()


@pytest.fixture
def chat(place):
    """Opens sessions on one hosted server."""
    server = place.serve("--host")
    return lambda session="s1", workspace=None: Chat(server, session, workspace or place.project)


@pytest.fixture(scope="session")
def shared_host(tmp_path_factory):
    place = Place(tmp_path_factory.mktemp("shared-host"))
    yield place.serve("--host")
    place.close()


@pytest.fixture
def memory(shared_host, tmp_path):
    """An empty project on a server that many tests share, which saves each a second's start."""
    (tmp_path / "project").mkdir(exist_ok=True)
    return Chat(shared_host, tmp_path.name, tmp_path / "project")

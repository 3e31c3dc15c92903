import pytest

from tests.support.repos import make_repo
from tests.support.squads import PROJECT, Squad


@pytest.fixture
def root(tmp_path):
    return make_repo(tmp_path / "calc", PROJECT)


@pytest.fixture
def squad(app, root):
    return Squad(app, root)

import pytest
from render.dashboard import shop as story
from results import tools
from support import seal


def _built(folder, *, with_jest):
    with pytest.MonkeyPatch.context() as patch:
        (home := folder / "home").mkdir()
        seal(home, patch)
        if with_jest:
            tools.put_on_path(tools.conda("nodejs=26"), patch)
            modules = tools.npm("jest@30.5.2", "vitest@4.1.12", "mocha@12.0.3")
            tools.put_on_path(modules / ".bin", patch)
        made = story.build(folder / "shop", home, with_jest=with_jest)
        made.page = folder / "dashboard.html"
        made.repo.chimera("report", "dashboard", "--output", made.page)
        return made


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A project with real runs of pytest, and its page. Tests must not change it."""
    return _built(tmp_path_factory.mktemp("shop"), with_jest=False)


@pytest.fixture(scope="session")
def shop_with_jest(tmp_path_factory):
    return _built(tmp_path_factory.mktemp("shop"), with_jest=True)

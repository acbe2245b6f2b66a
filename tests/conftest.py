import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.home import IS_WINDOWS, Home
from tests.support.model import copy_model

collect_ignore = [] if IS_WINDOWS else ["windows"]

settings.register_profile(
    "quick",
    max_examples=20,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "fuzz", settings.get_profile("quick"), max_examples=500, derandomize=False
)
settings.register_profile("slow", settings.get_profile("quick"), max_examples=60)
settings.load_profile("quick")


def pytest_configure(config):
    if config.getoption("--slow") and not config.getoption("--hypothesis-profile"):
        settings.load_profile("slow")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--installs", action="store_true", help="also build and install the package")
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_xdist_auto_num_workers():
    return min(os.cpu_count() + 1, 12)  # many tests wait for another process


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = report.longrepr[-1]
    return report


@pytest.fixture(autouse=True)
def _never_the_real_home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "unused"))
    for name in [name for name in os.environ if name.startswith(("CROSSMEM", "GIT_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def repo(home):
    return home.repo("billing")


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The default model, as a local folder."""
    return copy_model(tmp_path_factory.mktemp("model"))

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

# Whatever the developer's shell says, tests stay on this machine.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = "71"  # away from the default, where a developer's own nodes are
for name in ("DRONE_STACK_NETWORK", "ROS_DISCOVERY_SERVER", "ROS_NAMESPACE", "ROS_STATIC_PEERS"):
    os.environ.pop(name, None)


def pytest_collection_modifyitems(items):
    """Each worker starts with a share of the teaching tests, which take a minute or two each.

    xdist gives a worker one stretch of the list, and none can take over another's next test.
    """
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    longest = [item for item in items if item.path.name == "test_teach.py"]
    others = [item for item in items if item not in longest]
    for worker in range(workers):
        start = worker * len(items) // workers
        others[start:start] = longest[worker::workers]
    items[:] = others


@pytest.fixture(autouse=True)
def own_settings_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))


@pytest.fixture(scope="session")
def test_data():
    """The folder of outside data sets; a test that uses it is skipped where there is none."""
    folder = os.environ.get("DRONE_STACK_TEST_DATA")
    if not folder:
        pytest.skip("needs outside data: set DRONE_STACK_TEST_DATA to its folder")
    return Path(folder)

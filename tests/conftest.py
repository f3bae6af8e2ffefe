import os
import re
import socket
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

from support.needs import missing

pytest_plugins = ["support.browser", "support.databases", "support.data", "support.studies"]

# No test may reach a real account, whatever the developer's shell holds.
for name in [name for name in os.environ if name.startswith(("AWS_", "PROLIFIC_", "ATTENTION_MNIST_DATA"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="dummy",
    AWS_SECRET_ACCESS_KEY="dummy",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    OMP_NUM_THREADS="1",
    ATTENTION_MNIST_QUIET="1",  # or what a command prints would depend on how busy the machine is
)


def _loopback_only(host, *others, look_up=socket.getaddrinfo, **options):
    """A test that forgot its data folder would otherwise download MNIST."""
    name = host.decode() if isinstance(host, bytes) else host or ""
    if not re.fullmatch(r"|localhost|127\.[\d.]+|0\.0\.0\.0|::1?", name):
        raise socket.gaierror(socket.EAI_NONAME, f"Tests may not look up {name}")
    return look_up(host, *others, **options)


socket.getaddrinfo = _loopback_only

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["ATTENTION_MNIST_CACHE"] = str(tmp_path_factory.mktemp("cache"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("torch") and find_spec("torchvision") is None:
        missing("needs the torch extra")

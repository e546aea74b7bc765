from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--shared", type=Path, help="folder of public reference data (chip/, cases/, timing/)")


@pytest.fixture(scope="session")
def shared(request):
    """The folder of public reference data, which is not part of this repository."""
    return request.config.getoption("--shared") or pytest.skip("needs --shared=DIR")

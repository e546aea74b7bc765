from pathlib import Path

import pytest

import vreg


def pytest_addoption(parser):
    parser.addoption("--shared", type=Path, help="folder of public reference data (chip/, cases/, timing/)")
    parser.addoption("--tier", choices=["auto", "cold", "hot"], help="the tier in which kernels run")


@pytest.fixture(scope="session", autouse=True)
def chosen_tier(request):
    with vreg.options(tier=request.config.getoption("--tier")):
        yield


@pytest.fixture(params=["cold", "hot"])
def each_tier(request):
    with vreg.options(tier=request.param):
        yield


@pytest.fixture(scope="session")
def shared(request):
    """The folder of public reference data, which is not part of this repository."""
    return request.config.getoption("--shared") or pytest.skip("needs --shared=DIR")

"""A module that lists DEVICES has its tests that take `device` run on each."""

import berth
import pytest
import scipy.sparse as sp


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames and hasattr(metafunc.module, "DEVICES"):
        metafunc.parametrize("device", metafunc.module.DEVICES, indirect=True, scope="module")


@pytest.fixture(scope="module")
def device(request):
    """A solver keeps the device open, and with it the compiled kernels."""
    try:
        keeper = berth.Solver(sp.eye(1, format="csc"), device=request.param)
    except berth.DeviceError as error:
        pytest.skip(str(error))
    yield request.param
    del keeper

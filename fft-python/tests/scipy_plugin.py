"""Makes ptxfft the backend of SciPy's own tests: `pytest -p scipy_plugin --pyargs scipy.fft.tests`."""

import collections

import ptxfft
import pytest
import scipy.fft

CALLS = collections.Counter()
SERVED = set()


class Counted:
    __ua_domain__ = ptxfft.__ua_domain__

    @staticmethod
    def __ua_function__(method, args, kwargs):
        result = ptxfft.__ua_function__(method, args, kwargs)
        CALLS["passed on" if result is NotImplemented else "served"] += 1
        return result


@pytest.fixture(autouse=True)
def _backend(request):
    before = CALLS["served"]
    scipy.fft.set_global_backend(Counted)
    yield
    if CALLS["served"] > before:
        SERVED.add(request.node.nodeid)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"ptxfft computed for {len(SERVED)} tests; calls: {dict(CALLS)}")


def pytest_sessionfinish(session):
    if not SERVED:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

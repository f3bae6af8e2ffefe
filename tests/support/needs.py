"""What may be missing. `.ci/run` provides all but the real data, and sets ATTENTION_MNIST_TEST_ALL."""

import os

import pytest

NO_REAL_DATA = "needs the real data, and there is no ../shared"


def missing(reason):
    pytest.skip(reason)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))


def _refuse_skip(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("ATTENTION_MNIST_TEST_ALL"):
        reason = report.longrepr[-1]
        if not reason.endswith(NO_REAL_DATA):
            report.outcome, report.longrepr = "failed", f"Nothing may skip in .ci/run. {reason}"
    return report

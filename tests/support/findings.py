"""For tests that provoke findings."""

import inspect

import hostnpu


def races():
    return [finding for finding in hostnpu.findings() if finding.kind == "race"]


def here():
    """The caller's line number."""
    return inspect.currentframe().f_back.f_lineno

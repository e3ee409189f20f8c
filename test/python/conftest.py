"""Keeps the tests away from the user's cache of compiled kernels."""

import pytest


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", "")

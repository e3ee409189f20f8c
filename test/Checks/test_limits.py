"""Each limit admits what is within it, and answers what is past it with `[limit]`."""

import pytest

from harness import Status
from large_kernels import LIMITS


@pytest.mark.parametrize("name", LIMITS)
def test_past_the_limit(tools, name):
    spell, _, past, _ = LIMITS[name]
    tools.compile(spell(past)).expect(Status.REFUSED_BY_COMPILER, "limit")


@pytest.mark.parametrize("name", [name for name in LIMITS if name not in ("file", "ops")])
def test_far_past_the_limit(tools, name):
    spell, _, _, huge = LIMITS[name]
    tools.compile(spell(huge)).expect(Status.REFUSED_BY_COMPILER, "limit")


@pytest.mark.parametrize("name", [name for name in LIMITS if name != "recursion"])
def test_within_the_limit(tools, name):
    spell, allowed, _, _ = LIMITS[name]
    tools.opt(spell(allowed), "--kernel-schedule").expect()

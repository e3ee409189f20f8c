"""The simulator holds as many blocks as its target's card does."""

import pytest

from support.harness import Status


@pytest.mark.parametrize(
    ("arch", "card", "blocks"),
    [
        ("sm_80", "an A100", 108 * 16),
        ("sm_90a", "an H100", 132 * 16),
        ("sm_120", "an RTX 5090", 170 * 12),
    ],
)
def test_a_grid_barrier_is_limited_by_the_target(tools, arch, card, blocks):
    source = "kernel.func @meet() {\n  kernel.grid_barrier\n  kernel.return\n}\n"
    outcome = tools.launch(source, grid=9000, flags=[f"--arch={arch}"], device="sim")
    assert f"{card} holds at most {blocks} of" in outcome.expect(Status.REFUSED_BY_LAUNCHER).stderr

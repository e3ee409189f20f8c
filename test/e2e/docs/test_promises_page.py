"""What docs/promises.md cites exists, and its arithmetic is the device's."""

import re

import numpy as np
import pytest

from support.elements import FLOATS, apply, decode, encode
from support.locations import ROOT

PAGE = (ROOT / "docs/promises.md").read_text()
CORNERS = re.findall(r"^\|.*\| `(arith\..*)` \| (.*) \| (.*) \|$", PAGE, re.MULTILINE)


def test_each_promise_cites_a_test_and_documented_tags():
    promises = re.findall(r"\| (`\[.*\]`) \| \[`(\w+)`\]\((.*)\) \|$", PAGE, re.MULTILINE)
    assert len(promises) == 7
    errors = (ROOT / "docs/errors.md").read_text()
    for tags, name, path in promises:
        assert f"kernel.func @{name}(" in (ROOT / "docs" / path).read_text()
        assert all(f"## `{tag}`" in errors for tag in re.findall(r"[a-z-]+", tags))


def test_every_example_of_arithmetic_is_found():
    assert len(CORNERS) == PAGE.count("`arith.") > 0


@pytest.mark.parametrize(("op", "operands", "wanted"), CORNERS)
def test_arithmetic(tools, op, operands, wanted):
    head, _, types = op.partition(" : ")
    elements = types.split(" to ")
    source, result = elements[0], elements[-1]
    inputs = [(source, encode(np.full(2, float(x)), source)) for x in operands.split(",")]
    tiles = " to ".join(f"{{{element}}}" for element in elements)
    (got,) = apply(tools, inputs, [(result, f"{head} : {tiles}")])
    assert (decode(got, result) if result in FLOATS else got)[0] == int(wanted)

"""`kernel.print` shows each element once, with enough digits to tell its bits."""

import numpy as np
import pytest

from support.elements import DTYPES, FLOATS, INTEGERS, assert_same, encode


def print_values(tools, element, array, flags="", label="x"):
    """The last word of each line, in the order of the elements."""
    size = len(array)
    source = f"""
    kernel.func @show(%in: memref<{size}x{element}>) {{
      %i = kernel.iota : tensor<{size}xi32>
      %p = kernel.global_ptr %in[%i] : memref<{size}x{element}>[tensor<{size}xi32>]
      %x = kernel.load %p : tensor<{size}x!kernel.ptr<{element}, global>>
      kernel.print "{label}", %x {{{flags}}} : tensor<{size}x{element}>
      kernel.return
    }}"""
    return [
        line.split()[-1]
        for line in sorted(tools.launch(source, array).expect().stdout.splitlines())
    ]


@pytest.mark.parametrize("element", INTEGERS)
def test_integers(tools, element):
    limits = np.iinfo(DTYPES[element])
    array = np.array([limits.min, -1, 0, limits.max], DTYPES[element])
    unsigned = array.view(f"u{array.itemsize}").tolist()
    assert [int(word) for word in print_values(tools, element, array)] == array.tolist()
    assert [int(word) for word in print_values(tools, element, array, "as_unsigned")] == unsigned
    assert [int(word, 16) for word in print_values(tools, element, array, "hex")] == unsigned


@pytest.mark.parametrize("element", FLOATS)
def test_floats_read_back_as_the_same_bits(tools, element):
    array = encode([1 / 3, -0.0, 1e-40, 0.1 + 0.2, 1.2345678912345e30, np.inf, np.nan, -2], element)
    read = [float(word) for word in print_values(tools, element, array)]
    assert_same(encode(read, element), array, element)


def test_booleans_and_the_bits_of_floats(tools):
    assert print_values(tools, "i1", np.array([True, False])) == ["1", "0"]
    assert [int(word, 16) for word in print_values(tools, "f16", np.float16([1, -2]), "hex")] == [
        0x3C00,
        0xC000,
    ]


def test_a_label_stays_text_and_each_block_prints_it_once(tools):
    source = r"""
    kernel.func @show() {
      kernel.print "100%s %n %d \"é\" \\ {0}"
      kernel.return
    }"""
    lines = tools.launch(source, grid=(2, 3)).expect().stdout.splitlines()
    assert len(set(lines)) == len(lines) == 6
    assert all('100%s %n %d "é" \\ {0}' in line for line in lines)

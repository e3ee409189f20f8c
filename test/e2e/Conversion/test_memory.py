"""Loads and stores move every element type through global and shared memory unchanged."""

import numpy as np
import pytest

from support.elements import DTYPES, ELEMENTS
from support.samples import TRANSPOSE


def draw_bits(element, length):
    random = np.random.RandomState(length)
    if element == "i1":
        return random.rand(length) < 0.5
    return np.frombuffer(random.bytes(length * np.dtype(DTYPES[element]).itemsize), DTYPES[element])


@pytest.mark.parametrize("element", ELEMENTS)
def test_bits_survive_a_tail_a_fill_and_a_transpose(tools, element):
    x, fill = draw_bits(element, 333), draw_bits(element, 1)
    out = tools.run(TRANSPOSE.replace("T", element), x, np.zeros(512, x.dtype), fill)[1]
    wanted = np.concatenate([x, np.repeat(fill, 512 - len(x))])[::-1].reshape(16, 32).T
    assert out.tobytes() == wanted.tobytes()


def test_an_empty_buffer_is_never_touched(tools):
    arguments = np.zeros(0, np.int32), np.zeros(512, np.int32), np.int32([9])
    assert set(tools.run(TRANSPOSE.replace("T", "i32"), *arguments)[1]) == {9}


def test_one_value_wins_whole_where_a_store_repeats_an_address(tools):
    source = """
    kernel.func @collide(%out: memref<1xi64>) {
      %i = kernel.iota : tensor<256xi64>
      %both_halves = arith.constant dense<0x100000001> : tensor<256xi64>
      %x = arith.muli %i, %both_halves : tensor<256xi64>
      %zero = arith.constant dense<0> : tensor<256xi32>
      %p = kernel.global_ptr %out[%zero] : memref<1xi64>[tensor<256xi32>]
      kernel.store %p, %x : tensor<256x!kernel.ptr<i64, global>>
      kernel.return
    }"""
    low, high = tools.run(source, np.int64([-1]))[0].view(np.int32)
    assert 0 <= low == high < 256


def test_a_view_of_another_type_sees_earlier_stores(tools):
    source = """
    kernel.func @pun(%words: memref<128xi32> {kernel.align = 16}, %out: memref<128xi8>) {
      %i = kernel.iota : tensor<128xi32>
      %p = kernel.global_ptr %words[%i] : memref<128xi32>[tensor<128xi32>]
      kernel.store %p, %i : tensor<128x!kernel.ptr<i32, global>>
      %start = arith.constant 96 : i32
      %bytes = kernel.view %words[%start : i32] : memref<128xi32> -> memref<128xi8>
      %q = kernel.global_ptr %bytes[%i] : memref<128xi8>[tensor<128xi32>]
      %x = kernel.load %q : tensor<128x!kernel.ptr<i8, global>>
      %r = kernel.global_ptr %out[%i] : memref<128xi8>[tensor<128xi32>]
      kernel.store %r, %x : tensor<128x!kernel.ptr<i8, global>>
      kernel.return
    }"""
    out = tools.run(source, np.zeros(128, np.int32), np.zeros(128, np.int8))[1]
    assert out.view(np.int32).tolist() == list(range(96, 128))


def test_a_constant_table_and_a_constant_tile_are_read(tools):
    source = """
    memref.global "private" constant @table : memref<2x3xi16> = dense<[[1, 2, 3], [5, 8, 13]]>
    kernel.func @look_up(%out: memref<4xi16>) {
      %table = memref.get_global @table : memref<2x3xi16>
      %row = arith.constant 1 : i32
      %columns = arith.constant dense<[2, 0, 1, 2]> : tensor<4xi32>
      %p = kernel.global_ptr %table[%row, %columns] : memref<2x3xi16>[i32, tensor<4xi32>]
      %x = kernel.load %p : tensor<4x!kernel.ptr<i16, global>>
      %i = kernel.iota : tensor<4xi32>
      %q = kernel.global_ptr %out[%i] : memref<4xi16>[tensor<4xi32>]
      kernel.store %q, %x : tensor<4x!kernel.ptr<i16, global>>
      kernel.return
    }"""
    assert tools.run(source, np.zeros(4, np.int16))[0].tolist() == [13, 5, 8, 13]

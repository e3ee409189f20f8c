"""Files as people save them behave like clean ones."""

import ml_dtypes
import numpy as np
import pytest

from support.harness import Status
from support.samples import copy, store_scalar

SAVINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": lambda text: (text + "// the end").encode(),
    "UTF-8 comment": lambda text: text.replace("A comment", "Größe 行列 🙂").encode(),
    "Latin-1 comment": lambda text: text.replace("A comment", "Größe").encode("latin-1"),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_source(tools, tmp_path, saving):
    clean, path = tools.opt(copy()).expect().stdout, tmp_path / "saved.mlir"
    path.write_bytes(SAVINGS[saving](copy()))
    assert tools.opt(path).expect().stdout == clean
    path.write_bytes(SAVINGS[saving](copy().replace("kernel.iota", "kernel.jota")))
    assert "saved.mlir:6:" in tools.opt(path).expect(Status.REFUSED_BY_COMPILER).stderr


@pytest.mark.parametrize("name", ["Größe 行列 (1).mlir", "latin-\udce9.mlir"])
def test_path(tools, tmp_path, name):
    path = tmp_path / name
    path.write_text(store_scalar("i1", check='kernel.assert %v, "é" : i1'))
    outcome = tools.compile(path).expect()
    assert outcome.stdout.isascii()
    assert outcome.kernels[0]["assert_sites"][0]["location"].endswith(".mlir:3:3")
    fault = tools.launch(path, "false", np.zeros(1, bool)).expect(Status.FAULT, "assert")
    assert f"{name.replace(chr(0xDCE9), chr(0xFFFD))}:3:3: error" in fault.stderr


def test_bytecode(tools, tmp_path):
    path, x = tmp_path / "k.mlirbc", np.arange(8, dtype=np.int32)
    tools.opt(copy(), "--emit-bytecode", "-o", str(path)).expect()
    assert np.array_equal(tools.run(path, x, x * 0)[1], x)


@pytest.mark.parametrize(
    ("version", "dtype", "order"),
    [(1, ">i4", "C"), (2, "<i4", "F"), (3, ">u4", "F"), (1, ">f2", "F"), (2, "?", "C")],
)
def test_npy(tools, tmp_path, version, dtype, order):
    x = np.asarray(np.arange(24).reshape(3, 8) % 7 * 300, dtype, order)
    element = {"i": "i32", "u": "i32", "f": "f16", "b": "i1"}[x.dtype.kind]
    source, inputs, output = tmp_path / "k.mlir", [], tmp_path / "out.npy"
    source.write_text(copy(element, x.shape))
    for name, array in (("x é.npy", x), ("y.npy", np.zeros_like(x))):
        inputs.append(tmp_path / name)
        with inputs[-1].open("wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
    tools.call("kernel-run", source, "--grid=1", f"--out=1={output}", "--", *inputs).expect()
    assert np.array_equal(np.load(output), x)
    assert np.load(output).dtype == x.dtype.newbyteorder("<")


def test_a_column_major_kernel_takes_fortran_order(tools):
    x = np.asfortranarray(np.arange(24, dtype=np.int32).reshape(3, 8))
    source = copy("i32", x.shape, ", strided<[1, ?]>")
    assert np.array_equal(tools.run(source, x, np.zeros_like(x))[1], x)


@pytest.mark.parametrize(
    ("element", "dtype"),
    [("bf16", ml_dtypes.bfloat16), ("f8E4M3FN", ml_dtypes.float8_e4m3fn)],
)
@pytest.mark.parametrize("as_integers", [False, True])
def test_types_that_numpy_lacks(tools, element, dtype, as_integers):
    saved = f"u{np.dtype(dtype).itemsize}" if as_integers else dtype
    _, y = tools.run(store_scalar(element), -1.5, np.zeros(1, saved))
    assert y.view(dtype) == [-1.5]


@pytest.mark.parametrize(
    ("element", "word", "value"),
    [
        ("i1", "True", np.bool_(True)),
        ("i8", "-128", np.int8(-128)),
        ("i32", "0xFFFFFFFF", np.int32(-1)),
        ("i32", "+010", np.int32(10)),
        ("i64", "9223372036854775807", np.int64(2**63 - 1)),
        ("f16", "0.1", np.float16(0.1)),
        ("f32", "3", np.float32(3)),
        ("f32", "-Infinity", np.float32("-inf")),
        ("f32", "NaN", np.float32("nan")),
        ("f64", "-1E-320", np.float64(-1e-320)),
    ],
)
def test_scalar(tools, element, word, value):
    _, y = tools.run(store_scalar(element), word, np.zeros(1, value.dtype))
    assert y.tobytes() == value.tobytes()


@pytest.mark.parametrize(("element", "word"), [("i1", 2), ("i8", 128), ("f16", 1e5)])
def test_scalar_out_of_range(tools, element, word):
    outcome = tools.launch(store_scalar(element), word, np.zeros(1))
    assert "does not fit" in outcome.expect(Status.REFUSED_BY_LAUNCHER).stderr

"""Bad input gets one clear message and its exit status, and spoils no file."""

import os
import stat
import subprocess

import numpy as np
import pytest

from support.harness import Status
from support.samples import copy, store_scalar

BAD, REFUSED = Status.REFUSED_BY_COMPILER, Status.REFUSED_BY_LAUNCHER
POSITIVE = "%ok = arith.cmpi sgt, %v, %zero : i32\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for name, text in {
        "k.mlir": store_scalar("i32"),
        "two.mlir": store_scalar("i32", "a") + store_scalar("i32", "b"),
        "assert.mlir": store_scalar("i32", check=POSITIVE + 'kernel.assert %ok, "5%s \\"" : i1'),
        "require.mlir": store_scalar("i32", check=POSITIVE + 'kernel.require %ok, "v > 0"'),
        "cut.mlir": copy()[:200],
        "empty.mlir": "",
        "vector.mlir": "kernel.func @k() {\n vector.print\n kernel.return\n}",
        "old": "precious",
    }.items():
        (tmp_path / name).write_text(text)
    np.save("y.npy", np.zeros(1, np.int32))
    np.save("long.npy", np.zeros(2, np.int32))
    np.save("f64.npy", np.zeros(1))
    np.save("complex.npy", np.zeros(1, np.complex64))
    np.save("records.npy", np.zeros(1, "i4,i4"))
    np.savez("y.npz", np.zeros(1, np.int32))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "y.npy").read_bytes()[:-1])
    return tmp_path


RUN = "kernel-run --grid=1 --out=1=old"


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("kernel-opt none.mlir -o old", BAD, "cannot read 'none.mlir': No such file"),
        ("kernel-opt . -o old", BAD, "Is a directory"),
        ("kernel-opt cut.mlir -o old", BAD, "cut.mlir:6:"),
        ("kernel-opt vector.mlir -o old", BAD, "'vector.print' [unsupported]"),
        ("kernel-opt k.mlir --kernel-chek -o old", BAD, "'--kernel-chek'"),
        ("kernel-opt k.mlir --kernel-check=unproved=no -o old", BAD, "'no'"),
        ("kernel-opt k.mlir --kernel-schedule=arch=sm_1 -o old", BAD, "unknown architecture"),
        ("kernel-compile y.npy -o old", BAD, "y.npy:1:1: error"),
        ("kernel-compile /dev/zero -o old", BAD, "16 MiB [limit]"),
        ("kernel-compile empty.mlir -o old", BAD, "no kernel.func"),
        ("kernel-compile k.mlir --arch=sm_1 -o old", BAD, "the choices are sm_80"),
        ("kernel-compile k.mlir --debug-pass=Structure -o old", BAD, "Unknown command line"),
        ("kernel-compile k.mlir -o old --report=none/r.json", BAD, "cannot write 'none/r.json'"),
        ("kernel-compile k.mlir -o /dev/full --report=old", BAD, "No space left"),
        ("kernel-compile k.mlir -o . --report=old", BAD, "Is a directory"),
        (f"{RUN} k.mlir --device=cuda -- 1 y.npy", BAD, "CUDA driver"),
        (f"{RUN} k.mlir --device=tpu -- 1 y.npy", BAD, "'tpu'"),
        (f"{RUN} k.mlir --as-is -- 1 y.npy", BAD, "only scheduled IR"),
        (f"{RUN} k.mlir --as-is --device=cuda -- 1 y.npy", BAD, "only on the simulator"),
        (f"{RUN} two.mlir -- 1 y.npy", BAD, "name one of a, b with --kernel"),
        (f"{RUN} two.mlir --kernel=c -- 1 y.npy", BAD, "the choices are a, b"),
        (f"{RUN} k.mlir --out=0=new -- 1 y.npy", BAD, "not a buffer"),
        (f"{RUN} k.mlir --out=new -- 1 y.npy", BAD, "--out takes"),
        (f"{RUN} k.mlir --out=1=none/y.npy -- 1 y.npy", BAD, "cannot write"),
        (f"{RUN} k.mlir -- one y.npy", BAD, "'one' is not a number"),
        (f"{RUN} k.mlir -- 1 none.npy", BAD, "cannot read 'none.npy'"),
        (f"{RUN} k.mlir -- 1 /dev/zero", BAD, "is not a .npy file"),
        (f"{RUN} k.mlir -- 1 y.npz", BAD, "is an archive"),
        (f"{RUN} k.mlir -- 1 cut.npy", BAD, "needs 4 bytes of data, and it has 3"),
        (f"{RUN} k.mlir -- 1 complex.npy", BAD, "type '<c8'"),
        (f"{RUN} k.mlir -- 1 records.npy", BAD, "holds records"),
        ("kernel-run k.mlir --grid=1,x -- 1 y.npy", BAD, "--grid takes"),
        ("kernel-run k.mlir --grid=1,1,1,1 -- 1 y.npy", BAD, "--grid takes"),
        ("kernel-run k.mlir --grid=1,65536 -- 1 y.npy", REFUSED, "65536 blocks along y"),
        (f"{RUN} k.mlir -- 1", REFUSED, "'store(v, y)' takes 2 argument(s), not 1"),
        (f"{RUN} k.mlir -- 1.5 y.npy", REFUSED, "is not an integer"),
        (f"{RUN} k.mlir -- 2147483648 y.npy", REFUSED, "does not fit"),
        (f"{RUN} k.mlir -- y.npy y.npy", REFUSED, "is an array"),
        (f"{RUN} k.mlir -- 1 2", REFUSED, "is a number"),
        (f"{RUN} k.mlir -- 1 f64.npy", REFUSED, "a buffer of i32, not a buffer of f64"),
        (f"{RUN} k.mlir -- 1 long.npy", REFUSED, "shape [1], not [2]"),
        (f"{RUN} require.mlir -- -4 y.npy", REFUSED, "require.mlir:4:1: note: here v = -4"),
        (f"{RUN} assert.mlir -- 0 y.npy", Status.FAULT, 'assertion failed: 5%s " [assert]'),
    ],
)
def test_refusal(tools, folder, command, status, message):
    before = sorted(folder.iterdir())
    outcome = tools.call(*command.split()).expect(status)
    assert message in outcome.stderr
    assert outcome.stderr.count("error: ") <= 1
    assert (folder / "old").read_text() == "precious"
    assert sorted(folder.iterdir()) == before


def test_a_link_keeps_its_target_and_the_target_its_mode(tools, folder):
    (folder / "old").chmod(0o640)
    (folder / "link").symlink_to("old")
    (folder / "dangling").symlink_to("new")
    tools.call("kernel-compile", "k.mlir", "-o", "link", "--report=dangling").expect()
    assert (folder / "link").is_symlink()
    assert ".entry store" in (folder / "old").read_text()
    assert stat.S_IMODE((folder / "old").stat().st_mode) == 0o640
    assert '"shared_bytes"' in (folder / "new").read_text()


def test_a_pipe_stays_a_pipe(tools, folder):
    os.mkfifo("pipe")
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE, text=True) as reader:
        tools.call("kernel-opt", "k.mlir", "-o", "pipe").expect()
        assert "kernel.func @store" in reader.stdout.read()
    assert (folder / "pipe").is_fifo()


def test_dev_stdout_appends_to_a_redirected_file(tools, folder):
    with open("old", "a") as log:
        subprocess.run([tools.folder / "kernel-opt", "k.mlir", "-o", "/dev/stdout"], stdout=log)
    assert (folder / "old").read_text().startswith("preciousmodule {")


def test_an_input_may_be_its_own_output(tools, folder):
    tools.call(
        "kernel-run", "two.mlir", "--kernel=b", "--grid=1", "--out=1=y.npy", "7", "y.npy"
    ).expect()
    assert np.load("y.npy") == [7]


def test_damaged_bytecode_crashes_nothing(tools, folder):
    """The numbers before the file's strings include counts that MLIR's reader trusts."""
    source = "kernel.func @k(%a: i32) { kernel.return }"
    tools.opt(source, "--emit-bytecode", "-o", "k.mlirbc").expect()
    intact, statuses = (folder / "k.mlirbc").read_bytes(), set()
    for position in range(intact.index(0), intact.index(b"builtin")):
        (folder / "k.mlirbc").write_bytes(intact[:position] + b"\x03" + intact[position + 1 :])
        statuses.add(tools.call("kernel-opt", "k.mlirbc").status)
    assert statuses == {Status.DONE, BAD}

"""ptxas takes every form that --kernel-inline-ptx can emit, for every architecture."""

import itertools
import subprocess

import pytest

from support.harness import ARCHITECTURES
from support.locations import find_llvm_folder

POINTERS = {"%global": "!llvm.ptr<1>", "%shared": "!llvm.ptr<3>"}
BITS = ("i8", "i16", "i32", "i64", "vector<2xi32>", "vector<4xi32>")
HINTS = ("normal", "streaming", "l2_only", "evict_first", "evict_last")
KINDS = ("add", "max", "min", "umax", "umin", "and", "or", "xor", "exchange", "cas")
ORDERINGS = ("relaxed", "acquire", "release", "acq_rel")
SCOPES = ("block", "device", "system")
WRITE = "{buffer = 0 : i32, interleave = 0 : i32}"


def loads_and_stores():
    """Each gives the type of `%x{n}`, and text that uses it."""
    for type_, hint, pointer, predicated in itertools.product(BITS, HINTS, POINTERS, (0, 1)):
        suffix = f": {POINTERS[pointer]}"
        fill, live = ("if %live else %x@", "if %live") if predicated else ("", "")
        yield type_, f"ptx.store {hint} {pointer}, %x@ {live} {WRITE} {suffix}, {type_}"
        for flag in ("", ", read_only", ", is_volatile"):
            yield (
                type_,
                f"%y@ = ptx.load {hint} {pointer} {fill} {{buffer = 0 : i32{flag}}} {suffix}"
                f" -> {type_}\nllvm.store volatile %y@, %out : {type_}, !llvm.ptr<1>",
            )


def atomics(architecture):
    floats = ["f16", "f32", "f64"] + ([] if architecture in ("sm_80", "sm_89") else ["bf16"])
    operations = [*itertools.product(KINDS, ("i32", "i64")), *(("add", type_) for type_ in floats)]
    # The rest is spelled independently, so each choice need only meet each operation.
    scopes, masks = itertools.cycle(SCOPES), itertools.cycle(("", "", "if %live", "if %live", ""))
    for (kind, type_), ordering, pointer, used in itertools.product(
        operations, ORDERINGS, POINTERS, (0, 1)
    ):
        expected = "expected %x@" if kind == "cas" else ""
        use = f"\nllvm.store volatile %y@, %out : {type_}, !llvm.ptr<1>" if used else ""
        yield (
            type_,
            f"%y@ = ptx.atomic {kind} {ordering} {next(scopes)} {pointer}, %x@ {expected}"
            f" {next(masks)} {WRITE} : {POINTERS[pointer]}, {type_}{use}",
        )


def make_kernel(forms):
    body = "\n".join(
        f"%x@ = llvm.load volatile %out : !llvm.ptr<1> -> {type_}\n{text}".replace("@", str(n))
        for n, (type_, text) in enumerate(forms)
    )
    return f"""
      llvm.func @forms(%global: !llvm.ptr<1>, %shared: !llvm.ptr<3>, %out: !llvm.ptr<1>, %live: i1)
          attributes {{nvvm.kernel}} {{
        {body}
        llvm.return
      }}"""


def pipe(text, *command):
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_form_assembles(tools, ptxas, tmp_path, architecture):
    forms = list(atomics(architecture))
    source = make_kernel([*loads_and_stores(), *forms])
    lowered = tools.opt(source, "--kernel-inline-ptx").expect().stdout
    try:
        llvm = find_llvm_folder()
    except FileNotFoundError:
        pytest.skip("LLVM is not installed")
    module = pipe(lowered, llvm / "mlir-translate", "--mlir-to-llvmir")
    ptx = pipe(
        module, llvm / "llc", "-O0", "-mtriple=nvptx64", f"-mcpu={architecture}", "-mattr=+ptx87"
    )
    assert ptx.count("atom.") + ptx.count("red.re") == len(forms)
    (tmp_path / "forms.ptx").write_text(ptx)
    pipe("", ptxas, "-O0", f"-arch={architecture}", tmp_path / "forms.ptx", "-o", tmp_path / "out")

"""Plugins that are built outside the checkout, in the installed tools."""

import re
from pathlib import Path

import numpy as np
import pytest

from support.harness import Status, Tools, call
from support.locations import ROOT
from support.manual import get_blocks

EXAMPLE = ROOT / "docs/examples/plugin"
COPY = ROOT / "docs/examples/masked-copy.mlir"
TOY = """kernel.func @doubles(%out: memref<128xi32>) {
  %i = kernel.iota : tensor<128xi32>
  %x = "toy.twice"(%i) : (tensor<128xi32>) -> tensor<128xi32>
  %p = kernel.global_ptr %out[%i] : memref<128xi32>[tensor<128xi32>]
  kernel.store %p, %x : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}"""
REFUSED = Status.REFUSED_BY_COMPILER


@pytest.fixture
def sdk(prefix, tools):
    return Tools(prefix / "bin", tools.scratch, tools.device)


@pytest.fixture(scope="module")
def example(make):
    return make(EXAMPLE) / "StreamOutputs.so"


@pytest.fixture(scope="module")
def rogue(make):
    return make(Path(__file__).parent / "Inputs" / "rogue") / "Rogue.so"


def test_the_example_passes_its_own_suite(example):
    assert "Passed: 2" in call("ctest", "--test-dir", example.parent, "--verbose")


def test_the_example_keeps_a_kernel_right(sdk, example):
    x = np.arange(1500, dtype=np.float32)
    flags = [f"--load-pass-plugin={example}"]
    assert "st.global.cs" in sdk.compile(COPY, *flags).expect().stdout
    assert (sdk.run(COPY, x, 0 * x, grid=2, flags=flags)[1] == x).all()


def test_the_guide_quotes_the_example():
    sources = "".join(path.read_text() for path in EXAMPLE.glob("*.*"))
    for language in ("cpp", "cmake", "tablegen"):
        (block,) = get_blocks("docs/extending.md", language)
        assert block in sources


def test_a_plugin_is_found_however_it_is_named_and_loaded_once(sdk, example, monkeypatch):
    monkeypatch.chdir(example.parent)
    (sdk.scratch / "flags").write_text(f"--load-pass-plugin={example.name}")
    for words in (
        ["-load-pass-plugin", example.name],
        [f"@{sdk.scratch / 'flags'}"],
        [f"--load-pass-plugin={example}", f"--load-pass-plugin={example.name}"],
    ):
        said = sdk.opt(COPY, *words, "--kernel-schedule", "--mlir-pass-statistics").expect().stderr
        assert len(re.findall(r"^stream-outputs$", said, re.MULTILINE)) == 1


def test_a_plugins_pass_has_stages_and_debug_output(sdk, example):
    load = f"--load-pass-plugin={example}"
    said = sdk.opt(COPY, load, "--stream-outputs", "--debug-only=stream-outputs").expect().stderr
    assert "adding --kernel-normalize, which --stream-outputs needs" in said
    assert "nothing reads 'destination'" in said


@pytest.mark.parametrize("where", ["before-checks", "after-checks", "after-scheduling"])
def test_a_hook_that_drops_a_mask_is_caught(sdk, rogue, where):
    load, drop = f"--load-pass-plugin={rogue}", f"--rogue=drop-{where}"
    x = np.zeros(1500, np.float32)
    sdk.compile(COPY, load).expect()
    sdk.opt(COPY, load, drop, "--kernel-schedule").expect(REFUSED, "out-of-bounds")
    sdk.compile(COPY, load, drop).expect(REFUSED, "out-of-bounds")
    sdk.launch(COPY, x, x, grid=2, flags=[load, drop]).expect(REFUSED, "out-of-bounds")


@pytest.mark.parametrize(
    "passes",
    [
        ["--kernel-schedule", "--drop-masks", "--kernel-lower"],
        ["--pass-pipeline=builtin.module(kernel-schedule,drop-masks,kernel-lower)"],
    ],
)
def test_a_pass_that_drops_a_mask_before_lowering_is_caught(sdk, rogue, passes):
    load = f"--load-pass-plugin={rogue}"
    sdk.opt(COPY, load, "--kernel-schedule", "--kernel-lower").expect()
    sdk.opt(COPY, load, *passes).expect(REFUSED, "out-of-bounds")


def test_a_dialect_is_read_only_with_its_plugin(sdk, rogue):
    assert "toy" in sdk.opt(TOY).expect(REFUSED).stderr
    assert "toy.twice" in sdk.opt(TOY, f"--load-dialect-plugin={rogue}").expect().stdout


def test_foreign_ops_run_if_the_first_hook_lowers_them(sdk, rogue):
    flags = [f"--load-{kind}-plugin={rogue}" for kind in ("dialect", "pass")]
    (out,) = sdk.run(TOY, np.zeros(128, np.int32), flags=[*flags, "--rogue=lower-before-checks"])
    assert (out == 2 * np.arange(128)).all()
    for late in ([], ["--rogue=lower-after-checks"]):
        said = sdk.compile(TOY, *flags, *late).expect(REFUSED, "unsupported").stderr
        assert "a kernel cannot use this 'toy.twice'" in said


@pytest.mark.parametrize("kind", ["pass", "dialect"])
@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ("Absent.so", "No such file"),
        ("CMakeCache.txt", "invalid ELF header"),
        ("Empty.so", "entry point not found"),
        ("Incomplete.so", "undefined symbol: absentFunction"),
        ("SecondLLVM.so", "a second LLVM"),
    ],
)
def test_what_cannot_be_loaded_is_an_error(sdk, rogue, kind, file, reason):
    flag = f"--load-{kind}-plugin={rogue.with_name(file)}"
    for outcome in (sdk.opt(COPY, flag), sdk.compile(COPY, flag), sdk.launch(COPY, flags=[flag])):
        assert re.fullmatch(
            rf"error: cannot load the plugin '.*{file}': .*{reason}.*\n",
            outcome.expect(REFUSED).stderr,
        )
        assert not outcome.stdout


def test_a_self_contained_tool_points_to_the_sdk(tools, example):
    said = tools.opt(COPY, f"--load-pass-plugin={example}").expect(REFUSED).stderr
    assert "tools/dev install" in said


def test_the_sdk_compiles_as_the_self_contained_tools_do(sdk, tools):
    source = ROOT / "docs/examples/radix-histogram.mlir"
    assert sdk.compile(source).expect().stdout == tools.compile(source).expect().stdout


def test_only_the_sdk_exports_more_than_the_c_api(prefix):
    listed = call("nm", "--dynamic", "--defined-only", "-j", prefix / "lib/libkernelopt.so")
    assert "kernelGetVersion" in listed
    assert [name for name in listed.split() if not re.fullmatch(r"kernel[A-Z]\w+", name)] == []


def test_the_sdk_has_every_file_that_its_headers_include(prefix):
    headers = [path for path in (prefix / "include/kernel").rglob("*") if path.is_file()]
    pattern = re.compile(r'^#?include "(kernel.*)"', re.MULTILINE)
    names = {name for path in headers for name in pattern.findall(path.read_text())}
    assert "kernel/Dialect/KernelOps.h.inc" in names
    assert [name for name in names if not (prefix / "include" / name).exists()] == []


def test_the_product_installs_and_runs_without_the_sdk(build, tmp_path):
    call("cmake", "--install", build, "--component", "Product", "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix/include/kernel").exists()
    Tools(tmp_path / "prefix/bin", tmp_path).compile(COPY).expect()
    for components, status in (("", 0), ("COMPONENTS SDK", 1)):
        (tmp_path / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.25)\nproject(Host NONE)\n"
            f"find_package(KernelOpt 0.1 REQUIRED {components})\n"
        )
        flag = f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}"
        said = call("cmake", "-GNinja", "-Bbuild", flag, cwd=tmp_path, status=status)
    assert "It has no SDK" in said

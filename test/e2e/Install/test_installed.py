"""The two example programs, built outside the checkout against an installed prefix."""

import re
import sys

import pytest

from support.harness import call
from support.locations import ROOT
from support.manual import get_blocks

EXAMPLES = ROOT / "docs" / "examples"
HISTOGRAM = (EXAMPLES / "tiny" / "histogram.tiny").read_text()
ZEROS = ",".join("0" * 8)


@pytest.fixture(scope="module")
def tiny_program(make):
    return make(EXAMPLES / "tiny") / "tiny"


@pytest.fixture
def tiny(tiny_program, tmp_path):
    def run(source, *words, status=0):
        (tmp_path / "histogram.tiny").write_text(source)
        return call(tiny_program, "histogram.tiny", *words, status=status, cwd=tmp_path)

    return run


@pytest.fixture(scope="module")
def gather(make):
    return make(EXAMPLES / "ahead-of-time") / "gather"


def test_the_tools_run_from_the_prefix(prefix):
    versions = {call(tool, "--version") for tool in (prefix / "bin").iterdir()}
    (package,) = re.findall(
        r'__version__ = "(.*)"', (ROOT / "python/kernelopt/__init__.py").read_text()
    )
    assert versions == {f"kernelopt {package}\n"}


@pytest.mark.parametrize(("wanted", "status"), [("0.0", 0), ("0.1", 0), ("99.0", 1)])
def test_the_package_serves_whoever_asks_for_an_earlier_version(prefix, tmp_path, wanted, status):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(Host NONE)\n"
        f"find_package(KernelOpt {wanted} REQUIRED)\n"
    )
    call(
        "cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path, status=status
    )


def test_the_runtime_is_small_and_alone(prefix, compiler_flags, gather):
    if "-fsanitize" not in " ".join(compiler_flags):
        assert (prefix / "lib" / "libkernelopt-runtime.so").stat().st_size < 1_000_000
    libraries = re.findall(r"^\s*(\S+) =>", call("ldd", gather), re.MULTILINE)
    assert "libkernelopt-runtime.so" in libraries
    assert not re.search(r"libkernelopt\.so|LLVM|z3|cuda", " ".join(libraries))


def test_tiny_counts(tiny):
    keys = [n * n for n in range(300)]
    counts = tiny(HISTOGRAM, 1, ",".join(map(str, keys)), ZEROS).split()[1]
    assert counts == ",".join(str(sum(key & 7 == n for key in keys)) for n in range(8))


def test_tiny_has_the_operators_of_c(tiny):
    source = """kernel k(x) { where lane < len(x) { where block == 1 {
      x[lane] = 100 - x[lane] - 2 * (blocks + 1) / 4 % 5 & 127; } } }"""
    assert tiny(source, 3, "1,200") == f"97,{-102 & 127}\n"


def test_the_guide_shows_what_tiny_does(tiny):
    assert get_blocks("docs/targeting.md", "tiny") == [HISTOGRAM]
    assert get_blocks("docs/targeting.md", "text") == [
        tiny(HISTOGRAM.replace(" & 7", ""), 1, status=1)
    ]
    (quoted,) = get_blocks("docs/targeting.md", "mlir")
    assert set(quoted.splitlines()) - {"  ..."} <= set(tiny(HISTOGRAM).splitlines())


def test_a_refused_launch_points_into_tiny(tiny):
    said = tiny(HISTOGRAM, 1, "1", "0,0", status=1)
    assert re.match(r"histogram.tiny:3:3: error: .*: len\(counts\) == 8\n", said)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("kernel k(x) {", "1:14: expected a name"),
        ("kernel k(x) { y[0] = 1; }", "1:15: 'y' is not defined"),
        ("kernel k(x) { let y = x; }", "1:23: 'x' needs an index"),
        ("kernel k(x) { let y = 9999999999; }", "1:23: expected a number"),
        ("kernel k(x) { for i in 0, lane, 1 {} }", "1:27: a loop's bounds"),
        ("kernel k(x) { let y = " + "(" * 10_000, "1:122: this is nested too deeply"),
    ],
    ids=range(6),
)
def test_tiny_reports_its_own_errors(tiny, source, complaint):
    assert tiny(source, status=1).startswith(f"histogram.tiny:{complaint}")


def check_gather(gather, code, driver, source):
    """The mock driver runs nothing, so the example then sees no fault and no result."""
    said = call(gather, code, status=0 if driver else 1)
    assert re.search(rf"{source}:\d+:\d+: error: cannot launch .*one element for each id", said)
    assert ("index 100, extent 100" in said) == driver
    assert said.endswith("is right.\n" if driver else "is wrong.\n")


def test_gather_launches_what_cmake_compiled(gather, driver):
    check_gather(gather, gather.with_suffix(".ptx"), driver, "gather.mlir")


@pytest.mark.parametrize("file", ["gather.ptx", "gather.cubin"])
def test_gather_launches_what_the_guide_exports(gather, driver, ptxas, tmp_path, monkeypatch, file):
    monkeypatch.setenv("CUDA_HOME", str(ptxas.parents[1]))
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", "")
    (tmp_path / "export.py").write_text(*get_blocks("docs/embedding.md", "python"))
    call(sys.executable, "export.py", cwd=tmp_path)
    check_gather(gather, tmp_path / file, driver, "export.py")

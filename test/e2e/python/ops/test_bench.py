"""The benchmark command, on the simulator."""

import gc
import json
import subprocess
import sys
import time
import weakref

import pytest

from kernelopt.bench import sources
from kernelopt.bench.__main__ import main


def test_a_dry_run_checks_and_reports_every_family(torch, tmp_path):
    figures, plot = tmp_path / "figures.json", tmp_path / "plot.svg"
    command = ["-m", "kernelopt.bench", "--dry-run", "--json", figures, "--plot", plot]
    done = subprocess.run(
        [sys.executable, *command, "--peers", "PyTorch"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    families = json.loads(figures.read_text())["families"]
    assert {"moe", "examples", "ported", "ported_matmuls", "serving"} <= set(families)
    for each in (each for family in families.values() for each in family):
        assert each["name"] in done.stdout
        assert each["name"] in plot.read_text()
        assert all(timing["correct"] for timing in each["timings"].values()), each


def test_drawn_cases_follow_their_seed_and_are_right(torch):
    from kernelopt.bench.cases import OURS
    from kernelopt.bench.run import draw_cases
    from kernelopt.bench.timing import measure

    families = ["gemm_quantize", "grouped_matmul", "matmul", "moe", "mxfp8", "ported", "selection"]

    def draw(seed, count, small=False):
        cases = draw_cases([*families, "examples"], "", small, seed, count)
        assert list(cases) == families
        return [each[0] for each in cases.values()]

    first, again, other = (
        [(x.name, x.seed) for x in draw(*each)] for each in [(1, 1), (1, 3), (2, 1)]
    )
    assert first == again and not set(first) & set(other)
    for case in draw(1, 1, small=True):
        assert measure(case, [OURS]).timings[OURS].correct, case.name


def test_wrong_results_errors_and_missing_peers_are_told_apart(torch):
    from kernelopt.bench.cases import OURS, Case, agrees, optional
    from kernelopt.bench.report import Report
    from kernelopt.bench.timing import measure

    contenders = {
        OURS: torch.neg,
        "right": torch.clone,
        "broken": lambda x: x[9],
        "absent": optional("no_such_package", "copy"),
    }
    case = Case("copy", lambda: (torch.ones(4),), contenders, agrees, lambda x: 32)
    report = Report("CPU", {}, 16, {"family": [measure(case)]})
    heading, row, error = report.format_family("family").splitlines()
    assert heading.split()[:5] == ["family", OURS, "right", "broken", "floor"]
    assert (row.count("WRONG"), row.split()[1], row.split()[4:6]) == (1, "WRONG", ["ERROR", "2.0"])
    assert error.startswith("copy, broken: IndexError")
    assert not report.has_passed


def test_a_peer_of_another_major_version_says_which_to_install(torch):
    from kernelopt.bench.cases import optional

    major = int(pytest.__version__.partition(".")[0])
    assert optional("pytest", "approx", ("pytest", major))(1) == 1
    with pytest.raises(ImportError, match=r"install pytest==1\.\*"):
        optional("pytest", "approx", ("pytest", 1))(1)
    with pytest.raises(ModuleNotFoundError):
        optional("pytest", "approx", ("no-such-package", 1))(1)


def test_the_best_configuration_counts_unless_one_fails(torch):
    from kernelopt.bench.cases import OURS, Case, agrees
    from kernelopt.bench.timing import measure

    def copy(x, seconds):
        time.sleep(seconds)
        return x.clone()

    contenders = {OURS: copy, "wrong when slow": lambda x, seconds: copy(x, seconds) + seconds}
    tried = [{"seconds": 0.2}, {"seconds": 0}]
    case = Case("copy", lambda: (torch.ones(4),), contenders, agrees, len, configurations=tried)
    found = [(x.correct, x.configuration) for x in measure(case).timings.values()]
    assert found == [(True, tried[1]), (False, tried[0])]


def test_a_mean_comes_with_the_median_and_the_worst_case(torch):
    from kernelopt.bench.cases import OURS
    from kernelopt.bench.report import Report
    from kernelopt.bench.timing import Measurement, Timing

    def make(name, ours, is_peer_right=True):
        return Measurement(name, 1, 0, {OURS: Timing(ours, True), "peer": Timing(8, is_peer_right)})

    cases = [make("level", 8), make("cliff", 32), make("gain", 0.25), make("wrong", 99, False)]
    *rows, summary = Report("CPU", {}, 1, {"family": cases}).format_family("family").splitlines()
    assert [row.split()[-1] for row in rows] == ["ratio", "1.00", "4.00", "0.03", "-"]
    assert summary.endswith("3 of 4 cases: median 1.00, geometric mean 0.50, worst 4.00 (cliff)")


def test_results_agree_in_their_bits_or_within_a_tolerance(torch):
    from kernelopt.bench.cases import agrees

    x, nan = torch.tensor([0.0, 100.0]), torch.tensor([float("nan")])
    assert agrees([x, nan], (x.clone(), nan.clone()))
    assert not agrees(-x[:1], x[:1])
    assert not agrees(x.double(), x)
    assert agrees(x * 1.01, x, rtol=0.02)
    assert not agrees(x + 1, x, rtol=0.02)
    assert agrees(x + 1, x, atol=1)
    assert not agrees(nan, nan, atol=1)
    assert not agrees(x[None], x, atol=1)


def test_the_ported_sources_load_under_triton():
    triton = pytest.importorskip("triton")
    kernels = {"ported_kernels": "add", "ported_matmul": "matmul_kernel", "attention": "attend"}
    kernels |= {"ported_serving": "moe_matmul_kernel", "pointer_matmuls": "matmul_kernel"}
    for module, name in kernels.items():
        assert isinstance(getattr(sources.load_anew(module, "triton"), name), triton.JITFunction)


def test_no_graph_is_collected_during_a_capture(torch):
    from kernelopt.bench.timing import keep_garbage

    class Graph:
        def __init__(self):
            self.cycle = self

    with keep_garbage():
        graphs = [weakref.ref(Graph()) for _ in range(10_000)]
        assert all(graph() for graph in graphs)
    assert gc.isenabled()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sorting"], "there is no family 'sorting'"),
        (["--json", "no/such/folder.json"], "cannot write"),
        (["examples", "--seed", "1"], "has only fixed cases"),
        (["--count", "5"], "needs --seed"),
        (["--plot", "plot.txt"], "ends in .png"),
        (["moe", "--only", "nothing"], "no case has 'nothing'"),
        (["moe", "--peers", "Nobody"], "there is no peer 'Nobody'"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(torch, capsys, words, message):
    with pytest.raises(SystemExit):
        main([*words, "--dry-run"])
    output = capsys.readouterr()
    assert (output.out, message in output.err) == ("", True)

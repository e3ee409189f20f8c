"""The benchmark command, on the simulator."""

import gc
import json
import subprocess
import sys
import weakref

import pytest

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
    assert "moe" in families
    for each in (each for family in families.values() for each in family):
        assert each["name"] in done.stdout
        assert each["name"] in plot.read_text()
        assert all(timing["correct"] for timing in each["timings"].values()), each


def test_wrong_results_errors_and_missing_peers_are_told_apart(torch):
    from kernelopt.bench.cases import OURS, Case, have_same_bits, optional
    from kernelopt.bench.report import Report
    from kernelopt.bench.timing import measure

    contenders = {
        OURS: torch.neg,
        "right": torch.clone,
        "broken": lambda x: x[9],
        "absent": optional("no_such_package", "copy"),
    }
    case = Case("copy", lambda: (torch.ones(4),), contenders, have_same_bits, lambda x: 32)
    report = Report("CPU", {}, 16, {"family": [measure(case)]})
    heading, row, error = report.format_family("family").splitlines()
    assert heading.split()[:5] == ["family", OURS, "right", "broken", "floor"]
    assert (row.count("WRONG"), row.split()[1], row.split()[4:6]) == (1, "WRONG", ["ERROR", "2.0"])
    assert error.startswith("copy, broken: IndexError")
    assert not report.has_passed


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

"""docs/tutorial.md: its program runs, and the errors that it quotes are the real ones."""

import runpy

import pytest

import kernelopt
from support.manual import get_blocks

PROGRAM = "\n\n".join(get_blocks("docs/tutorial.md", "python"))
PRINTED = [block.strip() for block in get_blocks("docs/tutorial.md", "text")]
WITHOUT_THE_MASK = PRINTED.pop(2)


@pytest.fixture
def run_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", "")

    def run(text):
        (tmp_path / "tutorial.py").write_text(text)
        return runpy.run_path(str(tmp_path / "tutorial.py"))

    return run


def test_it_runs(run_program, capsys, tmp_path):
    run_program(PROGRAM)
    errors = [line for line in capsys.readouterr().out.splitlines() if "error: " in line]
    assert [line[line.index("error: ") :] for line in errors] == PRINTED
    assert "<h1>top_k</h1>" in (tmp_path / "top_k.html").read_text("utf-8")


def test_the_append_needs_its_mask(run_program):
    with pytest.raises(kernelopt.CompileError) as caught:
        run_program(PROGRAM.replace("chosen & fits", "chosen"))
    assert WITHOUT_THE_MASK in str(caught.value)

"""What ptxas makes of some PTX."""

import subprocess
import tempfile
from pathlib import Path


def assert_assembles(
    ptxas: Path | str, ptx: str, architecture: str, *, optimises: bool = True
) -> None:
    """With no remark, such as that a wgmma had to be serialised. If it `optimises`, no spill."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "kernel.ptx"
        source.write_text(ptx)
        flags = [
            f"-arch={architecture}",
            "--warn-on-spills" if optimises else "-O0",
            "-o",
            f"{folder}/kernel.cubin",
        ]
        done = subprocess.run([ptxas, *flags, source], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")

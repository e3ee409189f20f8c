"""The patches of programs/plant_bugs.py keep up with the compiler."""

import os
import subprocess
import sys

from support.locations import ROOT


def test_each_bug_can_still_be_planted():
    command = [sys.executable, ROOT / "test" / "programs" / "plant_bugs.py", "--check"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "test")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr

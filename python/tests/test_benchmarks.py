"""The benchmark of all features still runs. Its times are not looked at."""

import subprocess
import sys
from pathlib import Path

from support import ROOT


def test_some_rows_have_their_figures():
    binary = Path(sys.executable).with_name("planward")
    rows = r"^(check: corridor|validate: temporal|explain: torn|simulate: contingent)"
    command = [sys.executable, ROOT / "benchmarks/features.py", rows, "--binary", binary, "--factor=1"]
    table = subprocess.run(
        [*command, "--routes", "command", "Python", "HTTP"], capture_output=True, text=True, check=True
    )
    cells = [line.split("|")[2:-1] for line in table.stdout.splitlines()[2:]]
    assert len(cells) == 4 and all(len(row) == 6 and min(map(float, row)) >= 0 for row in cells)

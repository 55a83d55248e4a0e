"""`python -m kernelpath.demo`, at a small size."""

import pytest

from helpers import run_python
from kernelpath import demo

METHODS = ["gd", "heavy_ball", "nu", "nesterov", "ridge", "auto", "one-pass SA", "raw table"]


def test_every_method_beats_the_mean_on_both_data_sets():
    result = run_python("-W", "error", "-m", "kernelpath.demo", "--n", "300")
    assert result.returncode == 0, result.stderr
    tables = result.stdout.strip().split("\n\n")[-2:]
    assert "300 training rows" in tables[1]
    for table in tables:
        rows = table.splitlines()[2:]
        errors = {row[:18].strip().partition(":")[0]: float(row[18:28]) for row in rows}
        of_the_mean = errors.pop("the mean of y")
        assert list(errors) == METHODS
        assert max(errors.values()) < of_the_mean


def test_too_few_rows_are_refused(capsys):
    with pytest.raises(SystemExit):
        demo.main(["--n", "0"])
    assert "--n must be at least" in capsys.readouterr().err

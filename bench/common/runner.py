"""Gives each measurement its own process, so that none shares threads or memory with another."""

import inspect
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# What a measurement returned, with "peak" (MB) and "warnings"; or only "failure".
Result = dict[str, Any]

_BENCH = Path(__file__).resolve().parents[1]
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# These can hold OpenBLAS below the speed that it reaches by itself.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class Job:
    """A top-level function that returns a dict with "seconds", and its JSON arguments.

    `python` is another environment's interpreter, which then imports only what it has installed.
    """

    def __init__(
        self,
        function: Callable[..., Result],
        *,
        simd: str | None = None,
        python: str | None = None,
        **arguments: Any,
    ) -> None:
        self.function, self.simd, self.arguments = function, simd, arguments
        self.python = python


@dataclass(frozen=True)
class Runner:
    threads: int
    rounds: int

    def once(self, job: Job) -> Result:
        """Run `job` in a new process. A crash is a result too."""
        environment = {key: value for key, value in os.environ.items() if key not in _UNSET}
        environment |= dict.fromkeys(_THREAD_VARIABLES, str(self.threads))
        search_path = filter(
            None, [str(_BENCH), None if job.python else os.environ.get("PYTHONPATH")]
        )
        environment["PYTHONPATH"] = os.pathsep.join(search_path)
        if job.simd:
            environment["KERNELPATH_SIMD"] = job.simd
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "result.json"
            command = [
                job.python or sys.executable,
                "-m",
                "common.worker",
                inspect.getfile(job.function),
            ]
            command += [job.function.__name__, json.dumps(job.arguments), str(output)]
            process = subprocess.run(command, env=environment, capture_output=True, text=True)
            if process.returncode == 0 and output.exists():
                return dict(json.loads(output.read_text()))
        if process.returncode < 0:
            return {"failure": f"killed by signal {-process.returncode}"}
        lines = process.stderr.strip().splitlines()
        return {"failure": lines[-1] if lines else f"exit status {process.returncode}"}

    def alternate(self, jobs: Mapping[str, Job]) -> dict[str, Result]:
        """Take turns, since a machine's speed drifts, and keep each job's fastest round.

        A job that fails in any round is reported as failed, and is not run again.
        """
        best: dict[str, Result] = {}
        for _ in range(self.rounds):
            for name, job in jobs.items():
                if "failure" in best.get(name, {}):
                    continue
                result = self.once(job)
                if "failure" in result or name not in best:
                    best[name] = result
                else:
                    best[name] = min(best[name], result, key=lambda item: item["seconds"])
        return best

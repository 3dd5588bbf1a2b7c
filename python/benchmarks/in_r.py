"""Run the calls of in_r.R in one R process."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np


class RProcess:
    def __init__(self) -> None:
        command = [Path(sys.executable).with_name("Rscript"), Path(__file__).with_suffix(".R")]
        self._child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def prepare(self, name: str, mats: list[np.ndarray], **options: int) -> Callable[[], float]:
        """Returns a function that runs the call, and gives the seconds that R measured."""
        with tempfile.NamedTemporaryFile() as file:
            for matrix in mats:
                file.write(matrix.tobytes(order="F"))
            file.flush()
            shape = [len(mats), *mats[0].shape]
            self._ask(json.dumps({"name": name, "file": file.name, "shape": shape, **options}))
        return lambda: float(self._ask(""))

    def close(self) -> None:
        self._child.communicate()

    def _ask(self, request: str) -> str:
        assert self._child.stdout is not None
        print(request, file=self._child.stdin, flush=True)
        if not (reply := self._child.stdout.readline()):
            raise subprocess.CalledProcessError(self._child.wait(), self._child.args)
        return reply

"""What each fit has to say: whether it converged, and its warnings. They are given once a call."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from .._runtime.dialect import listing
from .._runtime.errors import RepcheckWarning, warn
from .._runtime.forks import ProcessLock

Notice = tuple[type[Warning], str]

_MESSAGES_SHOWN = 2


class UnconvergedWarning(RepcheckWarning, ConvergenceWarning):
    """Some runs stopped before they converged."""


class _Recorder:
    """`catch_warnings` is not safe in threads, so all fits share one, and each gets its own."""

    def __init__(self) -> None:
        self._lock = ProcessLock()
        self._lists: dict[int, list[list[Notice]]] = {}
        self._catching = ExitStack()

    @contextmanager
    def recording(self) -> Iterator[list[Notice]]:
        thread = threading.get_ident()
        notices: list[Notice] = []
        with self._lock():
            if not self._lists:
                self._start()
            self._lists.setdefault(thread, []).append(notices)
        try:
            yield notices
        finally:
            with self._lock():
                self._lists[thread].pop()
                if not self._lists[thread]:
                    del self._lists[thread]
                if not self._lists:
                    self._catching.close()

    def _start(self) -> None:
        self._catching.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always")
        show_elsewhere = warnings.showwarning

        def show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
            if lists := self._lists.get(threading.get_ident()):
                lists[-1].append((category, str(message)))
            else:
                show_elsewhere(message, category, *place, **more)

        warnings.showwarning = show


recorded_warnings = _Recorder().recording


def has_converged(estimator: Any, notices: Sequence[Notice]) -> bool:
    warned = any(issubclass(category, ConvergenceWarning) for category, _ in notices)
    return not (warned or _says_unconverged(estimator))


def _says_unconverged(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return any(_says_unconverged(step) for _, step in estimator.steps)
    parts = [step for _, step, *_ in getattr(estimator, "transformers_", ())]
    parts += [step for _, step in getattr(estimator, "transformer_list", ())]
    return (
        "maximum_iterations_exhausted" in np.ravel(getattr(estimator, "convergence_", ())).tolist()
        or not np.all(getattr(estimator, "converged_", True))
        or any(map(_says_unconverged, parts))
    )


def announce(
    names: Sequence[str], converged: Sequence[bool], notices: Sequence[Sequence[Notice]]
) -> None:
    """One warning for each category. `names` say which run each is."""
    failed = [name for name, done in zip(names, converged, strict=True) if not done]
    said: dict[type[Warning], dict[str, list[str]]] = {UnconvergedWarning: {}} if failed else {}
    for name, own in zip(names, notices, strict=True):
        for category, message in dict.fromkeys(own):
            kind = (
                UnconvergedWarning
                if failed and issubclass(UnconvergedWarning, category)
                else category
            )
            said.setdefault(kind, {}).setdefault(message, []).append(name)
    for category, messages in said.items():
        sentences = [f"From {listing(runs, 4)}: {text}" for text, runs in messages.items()]
        if (left_out := len(sentences) - _MESSAGES_SHOWN) > 0:
            sentences[_MESSAGES_SHOWN:] = [f"({left_out} more such warnings are not shown.)"]
        if category is UnconvergedWarning and failed:
            sentences.insert(
                0,
                f"{len(failed)} of {len(names)} runs did not converge ({listing(failed, 6)}). "
                "They count in the score, which may then reflect the limit on iterations.",
            )
        warn("\n".join(sentences), category)

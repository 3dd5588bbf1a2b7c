"""What a score is read against. It is found on the fitted rows, and kept for any later ones."""

from dataclasses import dataclass, replace
from typing import Any

from .._inputs.matrix import Matrix
from .._maps.runs import Pair
from .._runtime.pickling import saved_part
from .baseline import Baseline, fit_baseline
from .chance import Chance, fit_chance
from .data import Data, dependence_of
from .engines import Engine, LabelsEngine
from .seen import SeenRows


@saved_part
@dataclass(frozen=True, eq=False)
class Yardsticks:
    """An ensemble whose data is numbers also has a `baseline`.

    It knows the `seen` rows of numbers or of text, which the embeddings may not show: NMF, for
    one, embeds a row a little otherwise in each batch.
    """

    chance: Chance
    series: bool
    n_clusters: int
    baseline: Baseline | None = None
    seen: SeenRows | None = None
    columns: tuple[str, ...] | None = None
    stretches: bool | None = None

    @classmethod
    def of_runs(
        cls, engine: Engine, scored: list[Pair], series: Any = None, clusters: Any = None
    ) -> "Yardsticks":
        # Labels change by leaps in a recording too.
        may_be_sorted = not isinstance(engine, LabelsEngine)
        dependence = dependence_of(engine.numbers, scored, series, clusters, may_be_sorted)
        n_clusters = 0 if dependence.clusters is None else int(dependence.clusters.max()) + 1
        return cls(fit_chance(engine, scored, dependence), dependence.series, n_clusters)

    @classmethod
    def of_ensemble(
        cls,
        engine: Engine,
        scored: list[Pair],
        data: Data,
        series: Any,
        clusters: Any,
        resample: Any,
    ) -> "Yardsticks":
        if data.n_rows != engine.matrices.n_rows:  # the estimator pools or cuts its rows
            return cls.of_runs(engine, scored, series)
        dependence = data.dependence(series, clusters)
        is_known = dependence.series or data.is_sorted  # or else the runs may show a series
        plain = cls.of_runs(
            engine, scored, dependence.series if is_known else series, dependence.clusters
        )
        if resample is not None and dependence.clusters is None:
            plain = replace(plain, stretches=dependence.series)
        if (numbers := data.numbers()) is None:
            return replace(plain, seen=SeenRows.of([data.hashes])) if data.hashes else plain
        seen, baseline = SeenRows.of([numbers]), fit_baseline(engine, numbers)
        return replace(plain, baseline=baseline, seen=seen, columns=numbers.columns)

    def numbers_of(self, data: Data) -> Matrix | None:
        """The data, if it has numbers in the columns that were fitted, or the hashes of text."""
        if self.seen is None or (numbers := data.hashes or data.numbers(self.columns)) is None:
            return None
        return numbers if numbers.width == len(self.seen.weights[0]) else None

    def count_seen(self, numbers: Matrix | None) -> int | None:
        return None if self.seen is None or numbers is None else self.seen.count_in([numbers])

"""Every measure. Its functions in both languages, its tests and the manual come from its row."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._inputs.matrix import MatrixSet
from .._inputs.squares import require_features
from .._runtime.arrays import Floats
from .._runtime.dialect import listing
from .._runtime.errors import InputTypeError
from .._runtime.forks import cached_property
from .._runtime.threads import computation
from .._streaming.sources import Source, needs_all_rows, read_source
from .cca import CCA, PWCCA, SVCCA
from .cka import CKA, HSIC, DistanceCorrelation, LinearCKA
from .cknna import CKNNA
from .corrected_cka import FeatureCorrectedCKA
from .imbalance import InformationImbalance
from .neighbours import JaccardKNN, MutualKNN, RankSimilarity
from .protocol import Job, Measure, Prepared, all_pairs, as_square, pairs_between, share_of_pairs
from .regression import LinearRegression, LinReg
from .ridge import RidgePredictivity
from .rsa import RSA
from .rsm import RSMDifference
from .second_order import SecondOrderCosine
from .shape import (
    AlignedCosine,
    AngularShape,
    DotProduct,
    OrthogonalProcrustes,
    Procrustes,
    ProcrustesSizeAndShape,
)
from .statistics import ConcentricityDifference, MagnitudeDifference, UniformityDifference
from .subspaces import GULP, EigenspaceOverlap
from .topology import RTD
from .units import (
    HardCorrelation,
    MatchedCorrelation,
    PermutationProcrustes,
    SoftCorrelation,
    SoftMatching,
    SoftMatchingDistance,
)

if TYPE_CHECKING:
    import pandas as pd

INVARIANCES = ("shift", "scale", "rotation", "invertible map", "column order")

# The options under which something holds, each with the values allowed. None stands for never.
Condition = Mapping[str, tuple[Any, ...]] | None
ALWAYS: Condition = {}
_YANAI: Condition = {"summary_type": (None, "yanai")}
_DEFAULT_KERNEL: Condition = {"kernel_type": ("rbf", None), "estimator": ("gretton", None)}
_DEFAULT_RSA: Condition = {
    "distance": ("correlation",),
    "method": ("spearman",),
    "partial": (None,),
}

_ANY_MAP = frozenset(INVARIANCES)
_SHAPE = _ANY_MAP - {"invertible map"}
_COLUMNS = _SHAPE - {"rotation"}
_ANGLES = _SHAPE - {"shift"}
_RIGID = _SHAPE - {"scale"}
_ROWS, _MOMENTS = frozenset({"rows"}), frozenset({"rows", "moments"})
_PAIRS = _ROWS | {"dissimilarities"}
_DISTANCE: dict[str, Any] = {"bounded": False, "lower_is_alike": True}
_STATISTIC: dict[str, Any] = _DISTANCE | {"has_chance": False, "weighs_variance": False}


@dataclass(frozen=True, eq=False)
class Row:
    """`invariances` hold under the default options. A `bounded` measure is at most 1.

    `closed_chance` says when its comparison knows the chance level without shuffling, and
    `interval` when the `coverage` benchmark supports a jackknife interval. When it is `directed`,
    [i, j] and [j, i] differ. One that ignores which row is which `has_chance` false. One that
    `has_shares` splits 1 - score among the rows. In one that `weighs_variance`, a large direction
    counts more. One that `may_miss` a linear relation, as against its direction or with the wrong
    sign, is not above chance on the evidence of that relation alone.
    """

    name: str
    measure: Callable[..., Measure]
    compares: str
    invariances: frozenset[str]
    accepts: frozenset[str] = _ROWS
    closed_chance: Condition = None
    interval: Condition = None
    bounded: bool = True
    directed: Condition = None
    lower_is_alike: bool = False
    has_chance: bool = True
    has_shares: bool = False
    weighs_variance: bool = True
    may_miss: bool = False

    @property
    def streams(self) -> bool:
        return "moments" in self.accepts

    @property
    def takes_dissimilarities(self) -> bool:
        return "dissimilarities" in self.accepts

    def require_accepted(self, source: Source) -> None:
        if isinstance(source, MatrixSet) and not self.takes_dissimilarities:
            require_features(source, self.name)

    @property
    def sign(self) -> int:
        """Scores times this are higher for matrices that are more alike."""
        return -1 if self.lower_is_alike else 1

    @property
    def best(self) -> float:
        """The score that none can beat. NaN if there is none."""
        return 1.0 if self.bounded else 0.0 if self.lower_is_alike else float("nan")

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return {p.name: p.default for p in inspect.signature(self.measure).parameters.values()}

    def with_options(self, *args: Any, **options: Any) -> Measure:
        if unknown := [name for name in options if name not in self.defaults]:
            known = (
                f"Its options are {listing(self.defaults)}." if self.defaults else "It has none."
            )
            raise InputTypeError(f"{self.name} has no option {listing(unknown)}. {known}")
        return self.measure(*args, **options)

    def holds(self, condition: Condition, options: Mapping[str, Any]) -> bool:
        chosen = self.defaults | {
            name: value.lower() if isinstance(value, str) else value
            for name, value in options.items()
        }
        return condition is not None and all(chosen[k] in condition[k] for k in condition)

    def is_symmetric(self, options: Mapping[str, Any]) -> bool:
        return not self.holds(self.directed, options)

    @cached_property
    def function(self) -> Callable[..., Floats]:
        """The public function, from `mats` to M x M scores."""

        @computation
        def scores(mats: Any, *args: Any, other: Any = None, **options: Any) -> Floats:
            measure = self.with_options(*args, **options)
            refusal = None if self.streams else needs_all_rows(self.name)
            source, split = read_source(mats, other, refusal)
            self.require_accepted(source)
            source = measure.with_confounds(source)
            if split is not None:
                pairs = pairs_between(len(source), split)
                prepared = Prepared(measure, source, Job(share_of_pairs(pairs, len(source))))
                return prepared.scores(pairs).reshape(split, -1)
            chosen = dict(zip(self.defaults, args, strict=False)) | options
            pairs = all_pairs(len(source), self.is_symmetric(chosen))
            return as_square(pairs, Prepared(measure, source).scores(pairs))

        mats = inspect.Parameter("mats", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        options = inspect.signature(self.measure).parameters.values()
        other = inspect.Parameter("other", inspect.Parameter.KEYWORD_ONLY, default=None)
        vars(scores)["__signature__"] = inspect.Signature([mats, *options, other])
        scores.__name__ = scores.__qualname__ = self.name
        scores.__module__, scores.__doc__ = "repcheck", self._documentation()
        return scores

    def _documentation(self) -> str:
        text = inspect.getdoc(self.measure) or self.compares
        summary, *sections = re.split(r"\n\n(?=\w+\n-+\n)", text)
        heading = "Parameters\n----------\n"
        options = sections.pop(0).removeprefix(heading) if self.defaults and heading in text else ""
        mats = (
            f"mats : list or dict of M matrices{', or an Accumulator' * self.streams}\n"
            "    The same samples in the rows of each; the columns may differ.\n"
        ) + "    Any may be a `Dissimilarity`.\n" * self.takes_dissimilarities
        returns = "Returns\n-------\nndarray of shape (M, M) or (M, K)"
        other = (
            "\nother : list of K matrices, optional\n"
            "    Score each of `mats` with each of these, and not with one another."
        )
        parameters = (heading + mats + options).rstrip() + other
        return "\n\n".join([summary, parameters, returns, *sections])


# fmt: off
_TABLE = [
    Row("linear_cka", LinearCKA, "Dot products between samples", _SHAPE, _MOMENTS | _PAIRS,
        ALWAYS, ALWAYS, has_shares=True),
    Row("feature_corrected_cka", FeatureCorrectedCKA, "Dot products, from a sample of the units",
        _SHAPE - {"rotation"}, _ROWS, ALWAYS, bounded=False),
    Row("cka", CKA, "Kernels between samples", _SHAPE, _PAIRS, ALWAYS, {"estimator": ("song",)},
        has_shares=True),
    Row("hsic", HSIC, "Kernels, not normalised", _SHAPE, _PAIRS, ALWAYS, _DEFAULT_KERNEL,
        bounded=False),
    Row("dot_product", DotProduct, "Raw cross-products", _ANGLES - {"scale"}, _MOMENTS, ALWAYS,
        bounded=False),
    Row("distance_correlation", DistanceCorrelation, "Distances between samples", _SHAPE, _PAIRS,
        has_shares=True),
    Row("rsa", RSA, "Ranks of dissimilarities", _ANGLES - {"rotation"}, _PAIRS,
        ALWAYS, _DEFAULT_RSA, has_shares=True),
    Row("rsm_difference", RSMDifference, "Distances, in their own units", _RIGID, _PAIRS,
        **_DISTANCE),

    Row("procrustes", Procrustes, "Shapes, after the best rotation", _SHAPE, _MOMENTS,
        has_shares=True),
    Row("orthogonal_procrustes", OrthogonalProcrustes, "Shapes, by what a rotation leaves", _SHAPE,
        _MOMENTS, **_DISTANCE),
    Row("angular_shape", AngularShape, "Shapes, by their angle", _SHAPE, _MOMENTS, **_DISTANCE),
    Row("procrustes_size_and_shape", ProcrustesSizeAndShape, "Shapes and their sizes", _RIGID,
        _MOMENTS, **_DISTANCE),
    Row("aligned_cosine", AlignedCosine, "Directions of rows, after the best rotation", _ANGLES,
        has_shares=True),

    Row("matched_correlation", MatchedCorrelation, "Single units, matched one to one", _COLUMNS,
        _MOMENTS, weighs_variance=False),
    Row("hard_correlation", HardCorrelation, "Single units with signs, one to one", _COLUMNS,
        _MOMENTS, weighs_variance=False, may_miss=True),
    Row("soft_correlation", SoftCorrelation, "Each unit with its best partner", _COLUMNS,
        _MOMENTS, weighs_variance=False, may_miss=True),
    Row("soft_matching", SoftMatching, "Single units, by optimal transport", _COLUMNS,
        _MOMENTS, weighs_variance=False, may_miss=True),
    Row("soft_matching_distance", SoftMatchingDistance, "Single units and their sizes",
        _RIGID - {"rotation"}, _MOMENTS, may_miss=True, **_DISTANCE),
    Row("permutation_procrustes", PermutationProcrustes, "Raw values, in the best order of units",
        frozenset({"column order"}), _MOMENTS, may_miss=True, **_DISTANCE),

    Row("svcca", SVCCA, "Leading subspaces", _SHAPE, _MOMENTS, _YANAI),
    Row("cca", CCA, "Whole subspaces", _ANY_MAP, _MOMENTS, _YANAI, weighs_variance=False),
    Row("pwcca", PWCCA, "Subspaces, weighted by use", _COLUMNS, _MOMENTS,
        directed={"one_sided": (True,)}),
    Row("eigenspace_overlap", EigenspaceOverlap, "Whole subspaces, not centred",
        _ANY_MAP - {"shift"}, _MOMENTS, ALWAYS, weighs_variance=False),
    Row("gulp", GULP, "Predictions of any target", _ANY_MAP, _MOMENTS, ALWAYS,
        weighs_variance=False, **_DISTANCE),
    Row("lin_reg", LinReg, "Variance that each explains of the other", _SHAPE, _MOMENTS, ALWAYS),
    Row("linear_regression", LinearRegression, "Variance that one explains of the other", _SHAPE,
        _MOMENTS, ALWAYS, directed=ALWAYS, may_miss=True),
    Row("ridge_predictivity", RidgePredictivity, "Held-out predictions of each unit",
        _COLUMNS, directed=ALWAYS, weighs_variance=False, may_miss=True),

    Row("mutual_knn", MutualKNN, "Shared nearest neighbours", _ANGLES, _PAIRS, ALWAYS,
        has_shares=True),
    Row("jaccard_knn", JaccardKNN, "Overlap of nearest neighbours", _ANGLES, _PAIRS, ALWAYS,
        has_shares=True),
    Row("rank_similarity", RankSimilarity, "Ranks of shared neighbours", _ANGLES, _PAIRS, ALWAYS,
        has_shares=True),
    Row("second_order_cosine", SecondOrderCosine, "Distances to nearest neighbours", _ANGLES,
        _PAIRS, has_shares=True),
    Row("cknna", CKNNA, "Kernels among shared neighbours", _ANGLES, _PAIRS, bounded=False,
        directed={"form": ("published",)}, may_miss=True),
    Row("information_imbalance", InformationImbalance, "Ranks of the other's neighbours", _SHAPE,
        _PAIRS, ALWAYS, directed=ALWAYS, may_miss=True, **_DISTANCE),
    Row("rtd", RTD, "Scales at which clusters merge", _SHAPE, _PAIRS, **_DISTANCE),

    Row("magnitude_difference", MagnitudeDifference, "Lengths of the mean rows",
        _RIGID - {"shift"}, _MOMENTS, **_STATISTIC),
    Row("concentricity_difference", ConcentricityDifference, "Angles with the mean row", _ANGLES,
        **_STATISTIC),
    Row("uniformity_difference", UniformityDifference, "How crowded the rows are", _RIGID,
        _PAIRS, **_STATISTIC),
]
# fmt: on
MEASURES = {row.name: row for row in _TABLE}


def list_measures() -> "pd.DataFrame":
    """The measures, one in each row, with what each compares and is blind to.

    Returns
    -------
    DataFrame
        `measure` and `compares`; whether it ignores a `shift`, `scale`, `rotation`,
        `invertible_map` or `column_order`; whether it `streams`, is `symmetric`, is `bounded` by
        1, `has_chance` and takes `dissimilarities`; which scores are `alike`, "higher" or "lower";
        and its `options`.

    Examples
    --------
    >>> import repcheck
    >>> repcheck.list_measures().query("invertible_map")["measure"].tolist()
    ['cca', 'eigenspace_overlap', 'gulp']
    """
    import pandas as pd

    return pd.DataFrame(
        {"measure": row.name, "compares": row.compares}
        | {name.replace(" ", "_"): name in row.invariances for name in INVARIANCES}
        | {"streams": row.streams, "symmetric": row.is_symmetric({}), "bounded": row.bounded}
        | {"has_chance": row.has_chance, "dissimilarities": row.takes_dissimilarities}
        | {"alike": "lower" if row.lower_is_alike else "higher", "options": ", ".join(row.defaults)}
        for row in MEASURES.values()
    )

"""Compare representations, test their consistency, separate sources and map certainty."""

import importlib
from typing import Any

from . import _saved  # noqa: F401
from ._measures.table import MEASURES as _MEASURES
from ._runtime.release import __version__ as __version__

# Imported on first use, so that importing repcheck stays quick. __init__.pyi is made from this.
_HOMES = {
    "._certainty.map": ["CertaintyMap"],
    "._certainty.results": ["Effect", "Importance", "View"],
    "._consistency.consistency": ["consistency"],
    "._consistency.curve": ["ConsistencyCurve", "consistency_curve"],
    "._consistency.ensemble": ["ConsistencyEnsemble"],
    "._consistency.features": ["FeatureMatch", "match_features"],
    "._consistency.report": ["ConsistencyReport"],
    "._ica.ica": ["ICA", "load"],
    "._inputs.captured": ["TokenRows", "load_layers"],
    "._inputs.dissimilarities": ["Dissimilarity"],
    "._inputs.matching": ["match_rows"],
    "._measures.cka": ["repsim_hsic", "repsim_kernels"],
    "._measures.table": ["list_measures"],
    "._networks.capture": ["capture"],
    "._runtime.errors": ["InputError", "InputTypeError", "RepcheckWarning", "TooLargeError"],
    "._similarity.disagreement": ["sample_disagreement"],
    "._similarity.dissimilarity": ["dissimilarity"],
    "._similarity.evaluation.evaluate": ["evaluate_models"],
    "._similarity.evaluation.result": ["ModelEvaluation"],
    "._similarity.svcca": ["SVCCA"],
    "._similarity.networks": ["compare_models"],
    "._similarity.result": ["Similarity"],
    "._similarity.several": ["Similarities"],
    "._similarity.similarity": ["similarity"],
    "._streaming.accumulator": ["Accumulator"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_MODULES = ["metrics", "utils"]

__all__ = sorted([*_HOME_OF, *_MEASURES, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MEASURES:
        return _MEASURES[name].function
    if name in _HOME_OF:
        return getattr(importlib.import_module(_HOME_OF[name], __name__), name)
    if name in _MODULES:
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

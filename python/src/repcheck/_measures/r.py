"""The measures, for R."""

from typing import Any

from .._inputs.r import measure_options
from .._runtime.arrays import Floats
from .._streaming.r import source
from . import table
from .cka import repsim_hsic, repsim_kernels

__all__ = ["list_measures", "pairwise", "repsim_hsic", "repsim_kernels"]


def pairwise(measure: str, mats: dict[str, Any], other: Any, options: dict[str, Any]) -> Floats:
    second = None if other is None else source(other, "other")
    return table.MEASURES[measure].function(source(mats), other=second, **measure_options(options))


def list_measures() -> dict[str, list[Any]]:
    return table.list_measures().to_dict("list")

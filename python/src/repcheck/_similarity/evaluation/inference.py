"""Standard errors and t-tests that extend to new subjects, new conditions, or both."""

from typing import NamedTuple

import numpy as np

from ..._runtime.arrays import Floats

# Scores are at most 1, so a mean below this is rounding.
_NO_DIFFERENCE = 1e-12


class Estimates(NamedTuple):
    means: Floats
    errors: Floats
    degrees_of_freedom: int

    def interval(self, level: float) -> tuple[Floats, Floats]:
        from scipy.special import stdtrit

        reach = self.errors * stdtrit(self.degrees_of_freedom, (1 + level) / 2)
        return self.means - reach, self.means + reach

    def p_of_above_zero(self) -> Floats:
        from scipy.special import stdtr

        return stdtr(self.degrees_of_freedom, -self._statistics())

    def p_of_any_difference(self) -> Floats:
        from scipy.special import stdtr

        return 2 * stdtr(self.degrees_of_freedom, -np.abs(self._statistics()))

    def _statistics(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(np.abs(self.means) < _NO_DIFFERENCE, 0, self.means / self.errors)


def estimates(values: Floats, over: str, n_conditions: int) -> Estimates:
    """Of the means over subjects. The axes of `values` are samples of the conditions, the first
    being the real one; subjects; and quantities.
    """
    n_subjects, means = values.shape[1], values[0].mean(axis=0)
    # What a bootstrap of subjects would find in each sample, with no need to draw it.
    among_subjects = values.var(axis=1) / n_subjects
    if over == "subjects":
        variances = among_subjects[0] * _correction(n_subjects)
        return Estimates(means, np.sqrt(variances), n_subjects - 1)
    among_conditions = values[1:].mean(axis=1).var(axis=0, ddof=1)
    of_conditions = among_conditions * _correction(n_conditions)
    if over == "conditions":
        return Estimates(means, np.sqrt(of_conditions), n_conditions - 1)
    # Resampling both counts the noise of single measurements three times, and its excess over the
    # two single bootstraps is one of those (Schütt et al., 2023).
    of_subjects = among_subjects[0] * _correction(n_subjects)
    of_both = among_conditions + among_subjects[1:].mean(axis=0)
    noise = of_both - among_subjects[0] - among_conditions
    corrected = of_subjects + of_conditions - noise * _correction(n_subjects, n_conditions)
    variances = np.maximum(np.minimum(corrected, of_both), np.maximum(of_subjects, of_conditions))
    return Estimates(means, np.sqrt(variances), min(n_subjects, n_conditions) - 1)


def _correction(*counts: int) -> float:
    return float(np.prod([count / (count - 1) for count in counts]))


def holm(p_values: Floats) -> Floats:
    """Corrected for all that are not NaN."""
    order = np.argsort(p_values)
    remaining = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(p_values))
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * remaining), 1)
    return adjusted

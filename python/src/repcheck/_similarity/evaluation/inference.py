"""Standard errors and t-tests that extend to new subjects, new conditions, or both."""

from typing import NamedTuple

import numpy as np

from ..._runtime.arrays import Floats, Indices

FEWEST_CONDITIONS, MOST_FOLDS = 3, 100
# Scores are at most 1, so a mean below this is rounding.
_NO_DIFFERENCE = 1e-12


class Estimates(NamedTuple):
    means: Floats
    errors: Floats
    degrees_of_freedom: Floats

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


def condition_counts(count: int, resamples: int, rng: np.random.Generator) -> Indices:
    """How often each sample holds each condition: the real one, a jackknife's, then those drawn."""
    if not resamples:
        return np.ones((1, count), np.intp)
    folds = _fold_count(count)
    drawn = np.zeros((resamples, count), np.intp)
    while (lacking := np.count_nonzero(drawn, axis=1) < FEWEST_CONDITIONS).any():
        drawn[lacking] = rng.multinomial(count, np.full(count, 1 / count), lacking.sum())
    return np.vstack([np.arange(count) % folds != np.arange(-1, folds)[:, None], drawn])


def estimates(values: Floats, over: str, n_conditions: int) -> Estimates:
    """Of the means over subjects. The axes of `values` are the samples of `condition_counts`,
    subjects, and quantities.
    """
    n_subjects, means = values.shape[1], values[0].mean(axis=0)
    # What a bootstrap of subjects would find in each sample, with no need to draw it.
    among_subjects = values.var(axis=1) / n_subjects
    if over == "subjects":
        variances = among_subjects[0] * _correction(n_subjects)
        return Estimates(means, np.sqrt(variances), np.full(len(means), n_subjects - 1.0))
    first_drawn = 1 + _fold_count(n_conditions)
    left_out, drawn = np.split(values.mean(axis=1), [1, first_drawn])[1:]
    # Where a few conditions carry a score, the bootstrap alone understates its variance.
    of_conditions = np.maximum(
        drawn.var(axis=0, ddof=1) * _correction(n_conditions),
        left_out.var(axis=0) * (len(left_out) - 1),
    )
    freedom = _freedom(left_out)
    if over == "conditions":
        return Estimates(means, np.sqrt(of_conditions), freedom)
    # Resampling both counts the noise of single measurements three times, and its excess over the
    # two single bootstraps is one of those (Schütt et al., 2023).
    of_subjects = among_subjects[0] * _correction(n_subjects)
    noise = among_subjects[first_drawn:].mean(axis=0) - among_subjects[0]
    of_both = of_conditions / _correction(n_conditions) + among_subjects[0] + noise
    corrected = of_subjects + of_conditions - noise * _correction(n_subjects, n_conditions)
    variances = np.maximum(np.minimum(corrected, of_both), np.maximum(of_subjects, of_conditions))
    return Estimates(means, np.sqrt(variances), np.minimum(freedom, n_subjects - 1))


def _freedom(left_out: Floats) -> Floats:
    """Satterthwaite's: the heavier the tails of the conditions' influences, the less is known of
    their variance.
    """
    count, squares = len(left_out), np.square(left_out - left_out.mean(axis=0))
    spread = np.maximum(squares.mean(axis=0), _NO_DIFFERENCE**2)
    plain = np.square(squares / spread).mean(axis=0) - 3
    kurtosis = ((count + 1) * plain + 6) * (count - 1) / ((count - 2) * (count - 3))
    return 2 / (2 / (count - 1) + np.maximum(kurtosis, 0) / count)


def _fold_count(n_conditions: int) -> int:
    return min(n_conditions, MOST_FOLDS)


def _correction(*counts: int) -> float:
    return float(np.prod([count / (count - 1) for count in counts]))

"""Crossnobis and the evaluation of models, written out: every copy of a condition, and the
entries' whole covariance.
"""

from itertools import combinations

import numpy as np
from scipy.stats import kurtosis, rankdata, t

RANKED = ("spearman", "rho_a", "kendall")


def crossnobis(x, conditions, runs, precision_of=None):
    """Condensed. `precision_of` is given the rows of the other runs."""
    conditions, runs, found = np.asarray(conditions), np.asarray(runs), []
    precisions = {
        run: np.eye(x.shape[1]) if precision_of is None else precision_of(runs != run)
        for run in np.unique(runs)
    }
    for pair in combinations(np.unique(conditions), 2):
        products = []
        for run, precision in precisions.items():
            cells = [
                x[rows & (conditions == c)] for rows in (runs == run, runs != run) for c in pair
            ]
            if all(map(len, cells)):
                a, b, c, d = (cell.mean(axis=0) for cell in cells)
                products.append((a - b) @ precision @ (c - d))
        found.append(np.mean(products) / x.shape[1])
    return np.array(found)


def shrunk_precision(x, conditions, runs):
    """Of the residuals of a regression on both, with scikit-learn's shrinkage per freedom."""
    from sklearn.covariance import ledoit_wolf_shrinkage

    design = (
        1.0 * np.c_[conditions[:, None] == np.unique(conditions), runs[:, None] == np.unique(runs)]
    )
    fit, _, rank, _ = np.linalg.lstsq(design, x, rcond=1e-10)
    residuals, freedom = x - design @ fit, len(x) - rank
    share = ledoit_wolf_shrinkage(residuals / residuals.std(axis=0), assume_centered=True)
    share, covariance = min(1, share * len(x) / freedom), residuals.T @ residuals / freedom
    return np.linalg.inv((1 - share) * covariance + share * np.diag(covariance.diagonal()))


def sample_scores(subjects, models, method, drawn=None):
    """From squares: the scores, and each subject's with the pool of the others and of all."""
    drawn = np.arange(len(subjects[0])) if drawn is None else drawn
    first, second = np.nonzero(np.triu(drawn[:, None] != drawn))
    count, whiten = len(first), np.eye(len(first))
    if method.startswith("whitened"):
        contrasts = np.eye(len(drawn))[first] - np.eye(len(drawn))[second]
        whiten = np.linalg.inv(np.linalg.cholesky((contrasts @ contrasts.T) ** 2))

    def form(values):
        if method in RANKED:
            return rankdata(values) - (count + 1) / 2
        white = whiten @ (values if method.endswith("cosine") else values - values.mean())
        return white / np.linalg.norm(white)

    def score(a, b):
        if method == "kendall":
            return np.vdot(np.sign(a[:, None] - a), np.sign(b[:, None] - b)) / (count**2 - count)
        scale = (count**3 - count) / 12 if method == "rho_a" else np.sqrt(a @ a * (b @ b))
        return a @ b / scale

    def pool(group):
        return form(np.sum(group, axis=0)) if method in RANKED else np.sum(group, axis=0)

    own, rivals = (
        [form(d[drawn[first], drawn[second]]) for d in side] for side in (subjects, models)
    )
    scores = np.array([[score(a, b) for b in rivals] for a in own])
    if len(own) == 1:
        return scores, [np.nan], [np.nan]
    others = [score(a, pool(own[:i] + own[i + 1 :])) for i, a in enumerate(own)]
    return scores, np.array(others), np.array([score(a, pool(own)) for a in own])


def two_factor_error(subjects, models, method, resamples, rng):
    """Of each model's mean, with subjects drawn too and the jackknife as a floor, and its t."""
    s, n = len(subjects), len(subjects[0])
    real, means = sample_scores(subjects, models, method)[0], []
    for _ in range(resamples):
        scores = sample_scores(subjects, models, method, rng.integers(n, size=n))[0]
        who = rng.integers(s, size=s)
        means.append([scores[who].mean(axis=0), real[who].mean(axis=0), scores.mean(axis=0)])
    both, of_subjects, of_conditions = np.var(means, axis=0)
    a, b = s / (s - 1), n / (n - 1)
    left_out = [
        sample_scores(subjects, models, method, np.delete(range(n), i))[0] for i in range(n)
    ]
    left_out = np.mean(left_out, axis=1)
    missed = np.maximum((n - 1) * left_out.var(axis=0) / b - of_conditions, 0)
    both, of_conditions = both + missed, of_conditions + missed
    freedom = 2 / (2 / (n - 1) + np.maximum(kurtosis(left_out, bias=False), 0) / n)
    variance = a * of_subjects + b * of_conditions - a * b * (both - of_subjects - of_conditions)
    floor = np.maximum(a * of_subjects, b * of_conditions)
    return np.sqrt(np.maximum(np.minimum(variance, both), floor)), t(np.minimum(s - 1, freedom))


def equally_good(over, n_subjects, n_conditions, noise, rng):
    """Subjects and two models, as features, whose expected scores are equal for that inference.

    For fixed conditions, one model is the other with its conditions reversed.
    """
    first, second = rng.exponential(size=(2, n_conditions, 4))
    second = first[::-1] if over == "subjects" else second

    def subject():
        tastes = np.ones(2) if over == "conditions" else rng.lognormal(0, 0.3, 2)
        signal = np.c_[tastes[0] * first, tastes[1] * second]
        return signal + noise * rng.normal(size=signal.shape)

    return [subject() for _ in range(n_subjects)], {"first": first, "second": second}

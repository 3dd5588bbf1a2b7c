"""The jackknife from its textbook form, on the folds that a seed gives."""

import numpy as np
from scipy import stats


def jackknife(score, mats, level, seed=0, folds=20):
    """Student's interval of the pseudo-values, stretched to be as wide around the score too."""
    fold_of = np.random.default_rng(seed).spawn(3)[2].permutation(len(mats[0])) % folds
    whole = score(mats)
    without = np.array([score([m[fold_of != fold] for m in mats]) for fold in range(folds)])
    pseudo = folds * whole - (folds - 1) * without
    margin = stats.t.interval(level, folds - 1)[1] * stats.sem(pseudo)
    centres = whole, pseudo.mean(axis=0)
    return np.minimum(*centres) - margin, np.maximum(*centres) + margin

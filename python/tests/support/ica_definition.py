"""ICA as the manual states it, in plain NumPy with one start at a time, and data to try it on."""

import numpy as np
from scipy.optimize import minimize

GRID = np.array([(a + 2 * b, 2 * a - 2 * b, a + b) for a in (-3, -1, 1, 3) for b in (-1, 1)], float)
TWELVE_ROWS = np.array(
    [
        [-5, -7, 3, 1, -9, 1, -3, 7, -5, 5, 3, 13],
        [0, 8, 5, 13, -3, -7, 1, -3, -11, -15, -1, -5],
        [-11, -1, -6, 4, 6, -8, 12, -2, 10, -4, 12, -2],
        [-16, -8, -3, 5, -3, -7, 9, 5, 5, 1, 15, 11],
    ],
    float,
).T

CONTRASTS = {
    "cube": (lambda y: y**3, lambda y: 3 * y**2),
    "logcosh": (np.tanh, lambda y: 1 - np.tanh(y) ** 2),
    "exp": (lambda y: y * np.exp(-(y**2) / 2), lambda y: (1 - y**2) * np.exp(-(y**2) / 2)),
}


def mixture(rows=2000, seed=0):
    """Three non-Gaussian sources, and three mixtures of them."""
    rng = np.random.default_rng(seed)
    sources = np.column_stack(
        [rng.laplace(size=rows), rng.uniform(-2, 2, rows), rng.exponential(size=rows)]
    )
    return sources, sources @ np.array([[1, 0.5, 1.5], [1, 2, 1], [1, 1, 2.5]])


def best_matches(truth, found):
    """Each true source's largest absolute correlation with a found one."""
    count = truth.shape[1]
    return np.abs(np.corrcoef(truth.T, found.T)[:count, count:]).max(axis=1)


def kurtosis(y):
    return np.mean(y**4, axis=0) / np.mean(y**2, axis=0) ** 2 - 3


def fit(x, k, feature_scaling=False, contrast="cube", tolerance=1e-8, maximum_iterations=1000):
    x = np.asarray(x, float)
    mean, scale = x.mean(axis=0), x.std(axis=0) if feature_scaling else np.ones(x.shape[1])
    scaled = (x - mean) / scale
    values, axes = np.linalg.eigh(np.cov(scaled.T))
    values, axes = values[::-1][:k], axes[:, ::-1][:, :k]
    axes = axes * np.sign([axis[np.abs(axis) > 1e-8][0] for axis in axes.T])
    z = scaled @ axes / np.sqrt(values)
    g, slope = CONTRASTS[contrast]
    found, counts = np.empty((0, k)), []
    for _ in range(k):
        best = None
        for start in [np.ones(k), *np.eye(k)]:
            w = start - found.T @ (found @ start)
            if np.linalg.norm(w) < 1e-10:
                continue
            w, count, delta = w / np.linalg.norm(w), 0, np.inf
            while delta > tolerance and count < maximum_iterations:
                y = z @ w
                new = z.T @ g(y) / len(z) - slope(y).mean() * w
                new -= found.T @ (found @ new)
                new /= np.linalg.norm(new)
                w, count, delta = new, count + 1, 1 - abs(new @ w)
            size = 1 + abs(kurtosis(z @ w))
            if best is None or size > best[0] * (1 + 1e-9):
                best = size, w, count
        found = np.vstack([found, best[1]])
        counts.append(best[2])
    mixing = axes * np.sqrt(values) @ found.T
    signs = np.sign(mixing[np.abs(mixing).argmax(axis=0), np.arange(k)])
    sources = z @ found.T * signs
    return {
        "sources": sources,
        "components": (axes / np.sqrt(values) @ found.T * signs).T,
        "mixing": mixing * signs,
        "mean": mean,
        "scale": scale,
        "whitening_eigenvalues": values,
        "iterations": np.array(counts),
        "kurtosis": kurtosis(sources),
    }


def infomax(x, spiky):
    """Extended Infomax by a general optimiser, from x, which is near the sources."""
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    count, signs = x.shape[1], np.where(spiky, 1, -1)

    def loss(flat):
        y = x @ flat.reshape(count, count)
        densities = np.mean(y**2 / 2 + signs * np.log(np.cosh(y)), axis=0)
        return densities.sum() - np.linalg.slogdet(flat.reshape(count, count))[1]

    sources = x @ minimize(loss, np.eye(count).ravel(), tol=1e-9).x.reshape(count, count)
    return sources / sources.std(axis=0, ddof=1)

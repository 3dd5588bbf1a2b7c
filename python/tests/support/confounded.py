"""Two sets of dissimilarities that have only a third in common, unless something is `shared`."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from repcheck import Dissimilarity

KINDS = (
    "an idle confound",
    "a linear confound",
    "noisy copies",
    "skewed values",
    "classes",
    "a spatial field as the confound",
    "independent spatial fields",
    "a spatial gradient",
    "a gradient on a grid",
    "a confound with ties",
    "a patch",
    "one of three features of the confound",
)


def with_a_confound(kind, rows, rng, shared=0):
    if kind in KINDS[:2]:
        z = pdist(rng.normal(size=(rows, 1)))
        both = rng.normal(size=(2, rows, 3)) + shared * rng.normal(size=(rows, 3))
        return [*(Dissimilarity(pdist(x) + KINDS.index(kind) * z) for x in both), Dissimilarity(z)]
    places = rng.random((rows, 2))
    if kind == "a gradient on a grid":
        places = np.transpose(np.divmod(np.arange(rows), round(rows**0.5))) / rows**0.5
    root = np.linalg.cholesky(np.exp(-squareform(pdist(places)) / 0.3))
    if kind == "independent spatial fields":
        z, both = places, root @ rng.normal(size=(2, rows, 1))
    elif "gradient" in kind:
        z, both = places, 2 * places[:, :1] + 0.5 * rng.normal(size=(2, rows, 1))
    elif kind == "a patch":
        heights = 3 * np.exp(-np.square(places - 0.4).sum(axis=1, keepdims=True) / 0.15)
        z, both = places, heights + 0.5 * rng.normal(size=(2, rows, 1))
    elif kind == "one of three features of the confound":
        z = rng.normal(size=(rows, 3))
        both = z[:, :1] + 0.5 * rng.normal(size=(2, rows, 1))
    elif kind == "a confound with ties":
        z = np.round(4 * rng.normal(size=(rows, 1))) / 4
        both = z + rng.normal(size=(2, rows, 1))
    elif kind == "skewed values":
        z = np.exp(rng.normal(size=(rows, 2)))
        both = z + np.exp(rng.normal(size=(2, rows, 2)))
    else:
        z = {
            "noisy copies": rng.normal(size=(rows, 10)),
            "classes": rng.normal(size=(4, 10))[rng.integers(4, size=rows)],
            "a spatial field as the confound": 2 * root @ rng.normal(size=(rows, 1)),
        }[kind]
        both = z + rng.normal(size=(2, *z.shape))
    both = both + shared * rng.normal(size=both.shape[1:])
    return [Dissimilarity(pdist(points)) for points in (*both, z)]

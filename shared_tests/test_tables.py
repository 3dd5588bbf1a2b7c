"""A result's to_frame() and its as.data.frame() have the same columns and as many rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

import repcheck

ROWS = pd.DataFrame(np.random.default_rng(0).exponential(size=(200, 3)), columns=list("abc"))
PAIR = {"x": ROWS[["a", "b"]], "y": ROWS[["b", "c"]]}
IN_R = """
    set.seed(1)
    rows <- data.frame(a = rexp(200), b = rexp(200), c = rexp(200))
    pair <- list(x = rows[1:2], y = rows[2:3])
    map <- function() certainty_map(rowSums, rows, n_samples = 500, resolution = 4)
"""


def fitted_map():
    chosen = repcheck.CertaintyMap(lambda rows: rows.sum(axis=1), n_samples=500, resolution=4)
    return chosen.fit(ROWS)


RESULTS = {
    "similarity(pair, permutations = 9, interval = 0.9)": lambda: repcheck.similarity(
        PAIR, permutations=9, interval=0.9
    ),
    "similarity(pair, measure = c('cca', 'gulp'))": lambda: repcheck.similarity(
        PAIR, measure=["cca", "gulp"]
    ),
    "svcca_fit(pair$x, pair$y)": lambda: repcheck.SVCCA().fit(*PAIR.values()),
    "update(accumulator(), pair)": lambda: repcheck.Accumulator().update(PAIR),
    "consistency(pair)": lambda: repcheck.consistency(PAIR),
    "consistency_curve(rows, prcomp, 'rank.', 1:2, resample = 'bootstrap') |> "
    "modifyList(list(param_name = 'n_components'))": lambda: repcheck.consistency_curve(
        PCA(), ROWS, "n_components", [1, 2], resample="bootstrap"
    ),
    "match_features(rows, pair$y)": lambda: repcheck.match_features(ROWS, PAIR["y"]),
    "ica(rows, 3)": lambda: repcheck.ICA(3).fit(ROWS),
    "map()": fitted_map,
    "certainty_view(map(), 'a', 'b')": lambda: fitted_map().view("a", "b"),
    "certainty_effect(map(), 'a')": lambda: fitted_map().effect("a"),
}


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
@pytest.mark.parametrize("code", RESULTS)
def test_both_languages_give_a_table_of_one_shape(r, code):
    table = RESULTS[code]().to_frame()
    in_r = r(f"local({{{IN_R}\n suppressWarnings(as.data.frame({code}))}})")
    assert (list(in_r.names), len(in_r[0])) == (list(table.columns), len(table))

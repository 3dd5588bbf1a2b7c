"""A model file from either language gives the same bits in the other."""

import numpy as np
import pandas as pd
import pytest

import repcheck
from case_list import FIXTURES

NAMES = ["débit µV", 'say "$x$"', "脑电", "NA"]


@pytest.fixture
def sensors():
    frame = pd.read_csv(FIXTURES / "ica" / "sensors.csv", float_precision="round_trip")
    return frame.set_axis(NAMES, axis=1) * [1e-13, 1 / 3, 1e7, 1]


@pytest.mark.filterwarnings("ignore:The dimensions that whitening dropped")
@pytest.mark.parametrize(("width", "count"), [(4, 3), (4, 1), (1, 1)])
def test_both_languages_write_the_same_file_and_read_the_other(r, sensors, tmp_path, width, count):
    x = sensors.iloc[:, :width]
    paths = {name: tmp_path / f"{name}.json" for name in ("python", "r", "copied")}
    model = repcheck.ICA(count).fit(x)
    model.save(paths["python"])
    x.to_numpy().T.tofile(tmp_path / "values")
    in_r = r("""function(folder, rows, count) {
      file <- function(name) file.path(folder, name)
      opened <- repcheck::load_model(file("python.json"))
      x <- matrix(readBin(file("values"), "double", 1e5), rows)
      colnames(x) <- opened$columns
      repcheck::save_model(repcheck::ica(x, count), file("r.json"))
      repcheck::save_model(opened, file("copied.json"))
      as.vector(t(predict(opened, x[, rev(colnames(x)), drop = FALSE])))
    }""")(str(tmp_path), len(x), count)

    assert paths["r"].read_bytes() == paths["python"].read_bytes() == paths["copied"].read_bytes()
    np.testing.assert_array_equal(list(in_r), model.transform(x).ravel())
    np.testing.assert_array_equal(repcheck.load(paths["r"]).transform(x), model.transform(x))

import json
import os
import pickle
import stat

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

from case_list import FIXTURES
from ica_definition import mixture
from repcheck import ICA, InputError, load
from repcheck._ica.model_file import ARRAYS

X = mixture()[1]
SAVED = FIXTURES / "ica" / "model_version_1.json"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def test_a_version_1_file_still_opens():
    model = load(SAVED)
    rows = pd.read_csv(FIXTURES / "ica" / "sensors.csv")[:2]
    # From ica_definition.py.
    expected = [
        [-0.2115966893, -0.0912495037, -1.6878893132],
        [-0.2264274525, -0.0118999341, -1.63170613],
    ]
    np.testing.assert_allclose(model.transform(rows.iloc[:, ::-1]), expected, atol=1e-9)
    np.testing.assert_allclose(model.inverse_transform(expected), rows, atol=0.05)
    assert model.get_params() == ICA(3, feature_scaling=True).get_params()


def test_a_version_1_model_knows_no_dropped_eigenvalues_also_when_saved_again(path):
    load(SAVED).save(path)
    assert json.loads(path.read_text())["version"] == 2
    for model in load(SAVED), load(path):
        assert model.components_.tolist() == json.loads(SAVED.read_text())["components"]
        assert (
            model.eigenvalues_ is None and model.summary()["explained_variance_ratio"].isna().all()
        )
        assert len(model.plot("scree").axes[0].lines[0].get_ydata()) == 3


@given(st.lists(st.text(), min_size=3, max_size=3, unique=True), st.integers(-13, 13))
def test_everything_survives_to_the_bit(tmp_path_factory, names, power):
    path = tmp_path_factory.getbasetemp() / "model.json"
    model = ICA(None, contrast="exp", random_state=2**40)
    model.fit(pd.DataFrame(X * [1, 10.0**power, 1 / 3], columns=names)).save(path)
    opened = load(path)
    assert opened.get_params() == model.get_params()
    assert list(opened.feature_names_in_) == names
    for name in ARRAYS:
        assert getattr(opened, f"{name}_").tolist() == getattr(model, f"{name}_").tolist()
    np.testing.assert_array_equal(opened.transform(X), model.transform(X))


def test_the_file_holds_the_options_of_the_fit(path):
    ICA(3).fit(X).set_params(n_components=1).save(path)
    assert load(path).n_components == 3
    assert not hasattr(load(path), "feature_names_in_")


def test_an_unfitted_model_is_not_saved(path):
    with pytest.raises(NotFittedError):
        ICA().save(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space left.*model.json"):
        load(SAVED).save(path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_saving_over_a_file_keeps_its_permissions_and_links(path):
    path.touch(0o600)
    (link := path.with_name("latest.json")).symlink_to(path)
    load(SAVED).save(link)
    assert link.is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert load(path).n_components_ == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_opens(path, encoding):
    path.write_text(SAVED.read_text(), encoding, newline="\r\n")
    np.testing.assert_array_equal(load(path).components_, load(SAVED).components_)


def test_every_truncation_is_refused(path):
    content = SAVED.read_bytes().rstrip()
    for length in [*range(0, len(content), 7), len(content) - 1]:
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="model.json.* truncated"):
            load(path)


@pytest.mark.parametrize(
    "content", [b"a,b\n1,2\n", b"[1, 2]", b'{"format": "other"}', pickle.dumps(np.eye(2))]
)
def test_a_foreign_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(InputError, match="not a model saved by repcheck"):
        load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3, "diagnostics": None}, "version 3 .* Upgrade repcheck"),
        ({"version": 10**400}, "damaged: version is too large"),
        ({"n_samples": 10**400}, "n_samples is too large"),
        ({"mean": [10**400] * 4}, "list of finite numbers"),
        ({"version": "one"}, "version must be one number"),
        ({"mean": [0, 0, None, 0]}, '"mean" must be a list of finite numbers'),
        ({"mean": [0, 0, float("nan"), 0]}, '"mean" must be a list of finite numbers'),
        ({"scale": [1, 1, 1]}, '"scale" holds 3 values, where the rest calls for 4'),
        ({"scale": [1, 1, 0, 1]}, '"scale" must be above 0'),
        ({"components": [[1, 2, 3, 4], [1]]}, "differ in length"),
        ({"mixing": np.ones((3, 4)).tolist()}, "3 x 4 values, where the rest calls for 4 x 3"),
        ({"columns": ["a"]}, "must hold 4 names"),
        ({"options": {}}, '"n_components" is missing'),
        ({"diagnostics": {}}, '"whitening_eigenvalues" is missing'),
    ],
)
def test_a_newer_or_damaged_file_is_refused(path, change, message):
    path.write_text(json.dumps(json.loads(SAVED.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load(path)


@pytest.mark.parametrize("depth", [100, 900, 5000, 200_000])
@pytest.mark.parametrize("key", ["version", "mean", "columns"])
def test_deep_nesting_is_refused(path, key, depth):
    text = json.dumps(json.loads(SAVED.read_text()) | {key: "here"})
    path.write_text(text.replace('"here"', "[" * depth + "]" * depth))
    with pytest.raises(InputError, match="damaged"):
        load(path)

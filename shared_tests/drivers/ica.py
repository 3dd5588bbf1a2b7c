import tempfile

import numpy as np

import repcheck

ICA_FIELDS = [
    *["components", "mixing", "mean", "scale", "whitening_eigenvalues"],
    *["convergence", "iterations", "final_delta", "kurtosis", "identifiable"],
    *["eigenvalues", "explained_variance_ratio"],
]


def ica_fields(model, newdata):
    sources = model.transform(newdata)
    fields = {name: getattr(model, f"{name}_") for name in ICA_FIELDS}
    return fields | {"sources": sources, "sizes": np.abs(sources)}


def ica_fitted(x, options, newdata):
    return ica_fields(repcheck.ICA(**options).fit(x), newdata)


def ica_one_sample(x, sample):
    return {"sources": repcheck.ICA(3).fit(x).transform(sample)}


def ica_rebuilt(x, exclude):
    model = repcheck.ICA(3).fit(x)
    return {"data": model.inverse_transform(model.transform(x[:4]), exclude=exclude)}


def ica_reopened(x, newdata):
    with tempfile.TemporaryDirectory() as folder:
        repcheck.ICA(3, feature_scaling=True).fit(x).save(f"{folder}/model.json")
        return ica_fields(repcheck.load(f"{folder}/model.json"), newdata)


def ica_cleaned(x, exclude):
    return {"data": repcheck.ICA(3).fit(x).clean(x[:4], exclude)}


def ica_of_epochs(x):
    epochs = x.to_numpy().reshape(10, -1, 4).transpose(0, 2, 1)
    return {"sources": repcheck.ICA(3, channel_axis=1).fit_transform(epochs)[0, :, :4].T}

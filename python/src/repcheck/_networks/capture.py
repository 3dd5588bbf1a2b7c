"""The outputs of a PyTorch model's layers, as matrices."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .layers import Layers
from .probe import Probe, batch_count, reading
from .stores import open_store


def capture(
    model: Any,
    batches: Iterable[Any],
    layers: Layers = None,
    pool: str = "mean",
    *,
    folder: str | Path | None = None,
    feature_axis: int | None = None,
) -> dict[str, np.ndarray]:
    """Run a PyTorch model over batches, and return one matrix for each chosen layer.

    The model runs in evaluation mode, with no gradients, and is left as it was, after an error too.

    Parameters
    ----------
    model : torch.nn.Module
    batches : iterable
        Such as a DataLoader. A batch is a tensor, a tuple that starts with the model's inputs
        (the rest, such as labels, is left out), or a dict of its arguments. Tokens that the dict's
        ``attention_mask`` marks as padding never count.
    layers : str, re.Pattern or a list of them, optional
        Names from ``model.named_modules()``, or patterns such as ``"encoder.layer.*"``, which take
        the outermost modules that match. By default, the model's repeated blocks and the modules
        beside them. A module that runs twice in a pass gives ``"name#1"`` and ``"name#2"``.
    pool : {"mean", "first", "last", "flatten", "positions"}, default "mean"
        What becomes of a sample's tokens or pixels: their mean, the first or last one, all side by
        side, or each a row of its own.
    folder : str or Path, optional
        Write each layer to ``<folder>/<layer>.npy`` batch by batch, and return memory maps.
    feature_axis : {1, -1}, optional
        The axis of the outputs that holds features or channels. By default it is followed through
        the forward pass, and a layer where it is unclear is refused.

    Returns
    -------
    dict of ndarray
        By layer name, with rows in the order of the batches. Single precision, unless the model
        runs in double.

    Examples
    --------
    >>> import repcheck, torch
    >>> model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU())
    >>> layers = repcheck.capture(model, torch.rand(50, 3, 6, 6).split(16))
    >>> {name: matrix.shape for name, matrix in layers.items()}
    {'0': (50, 8), '1': (50, 8)}
    """
    probe = Probe(model, layers, pool, feature_axis, "the model")
    with reading([probe], batches) as outputs, open_store(folder, batch_count(batches)) as store:
        for (matrices,) in outputs:
            store.add(matrices)
        return store.matrices()

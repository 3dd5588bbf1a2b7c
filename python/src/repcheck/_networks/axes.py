"""Which axis of a layer's output counts the samples."""

from typing import Any


def sample_axes(shape: tuple[int, ...], count: int, trial: Any, trial_count: int) -> list[int]:
    """Those of the first two that fit. `trial` is the shape for other samples, if it is known."""
    fitting = [axis for axis, length in enumerate(shape[:2]) if length == count]
    if trial is None or len(trial) != len(shape):
        return fitting
    return [axis for axis in fitting if trial[axis] == trial_count]


def is_sequence_first(model: Any, name: str) -> bool:
    """Whether the layer is, or is inside, a part of torch.nn with batch_first=False."""
    from torch import nn

    kinds = (
        nn.RNNBase,
        nn.MultiheadAttention,
        nn.Transformer,
        nn.TransformerEncoder,
        nn.TransformerDecoder,
        nn.TransformerEncoderLayer,
        nn.TransformerDecoderLayer,
    )
    for module in lineage(model, name):
        # A subclass with a forward of its own may transpose.
        if isinstance(module, kinds) and type(module).forward.__module__.startswith("torch.nn"):
            return not all(getattr(part, "batch_first", True) for part in module.modules())
    return False


def lineage(model: Any, name: str) -> list[Any]:
    """The modules from the model down to the named one."""
    steps = name.split(".")
    return [model.get_submodule(".".join(steps[:depth])) for depth in range(len(steps) + 1)]

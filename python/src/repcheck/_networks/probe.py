"""Read one model's chosen layers, a batch at a time, so that padding never counts."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from .._runtime.dialect import listing
from .._runtime.errors import InputError, InputTypeError
from .failures import likely_cause
from .feeding import Feed, accepts, feed, refuse_unread_dict, same_random_state, subset
from .options import Options
from .outputs import WHOLE_MODEL, Outputs, Rows
from .padding import has_strides, token_axis
from .preparing import Finishing, Prepared
from .watching import PrecisionTracker, without_autocast

# Rounding, that of a GPU's TF32 too, changes a row by less than this share, or this many roundings.
_ROUNDING_SHARE = 0.005
_ROUNDINGS = 16


def is_module(model: Any) -> bool:
    if find_spec("torch") is None:
        raise ImportError(
            "Reading a model's layers needs PyTorch. In a clone of repcheck, run: "
            'pip install "./python[torch]"'
        )
    from torch import nn

    return isinstance(model, nn.Module)


class Probe:
    """The first batch settles which matrices there are, and how wide each is."""

    def __init__(self, model: Any, options: Options) -> None:
        if not is_module(model):
            raise InputTypeError(
                f"{options.owner} must be a torch.nn.Module, not a {type(model).__name__}."
            )
        from torch import nn

        # Replicas would each run the hooks on a share of the batch.
        is_replicated = isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel)
        model = model.module if is_replicated else model
        self.model = getattr(model, "_orig_mod", model)  # as torch.compile got it
        self.options, self._outputs = options, Outputs(self.model, options)
        self._finish, self._is_first = Finishing(self.model), True
        self._runs_unpadded: bool | None = None
        self._tested_padding = 0
        self._widths: dict[str, int] = {}

    def feed(self, batch: Any) -> Feed:
        batch = self._finish(*batch) if isinstance(batch, Prepared) else batch
        if self._is_first:
            refuse_unread_dict(self.model, batch, self.options.owner)
        self._is_first = False
        return feed(self.model, batch)

    def read(self, fed: Feed) -> dict[str, Rows]:
        """Matrices on the model's device. The next call may write over them."""
        try:
            return self._read(fed)
        except InputError:
            raise
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
            if cause := likely_cause(self.model, fed, self.options.owner):
                raise InputError(cause) from error
            raise

    def _read(self, fed: Feed) -> dict[str, Rows]:
        if fed.mask is None or fed.mask.all():
            return self._checked(self._outputs.runs(fed))
        if self._runs_unpadded is None:
            self._runs_unpadded = self._is_signal_of_any_length(fed)
        if self._runs_unpadded:
            return self._read_unpadded(fed)
        twins = self._most_padded(fed)
        matrices = self._checked(self._outputs.runs(fed))
        if twins is not None:
            self._test_padding(*twins)
        return matrices

    def _is_signal_of_any_length(self, fed: Feed) -> bool:
        """Before its mask applies, a model such as wav2vec2 normalises over padding too."""
        is_signal = fed.inputs.is_floating_point() and token_axis(fed.inputs, fed.mask)
        if not (is_signal and has_strides(self.model)):
            return False
        lengths = fed.mask.sum(dim=1)
        longest, row = map(int, lengths.where(~fed.mask.all(dim=1), 0).max(dim=0))
        # That sample may be too short even for a model of any length.
        tried = {longest, max(longest, fed.mask.shape[1] // 2)}
        return any(accepts(self.model, subset(fed, [row], length)) for length in tried)

    def _read_unpadded(self, fed: Feed) -> dict[str, Rows]:
        """One pass for the samples of each length."""
        lengths = fed.mask.sum(dim=1).numpy(force=True)
        if not lengths.all():
            raise InputError("A sample is all padding, so the model cannot run. Leave it out.")
        groups = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
        feeds = [subset(fed, samples.tolist(), int(lengths[samples[0]])) for samples in groups]
        by_name: Any = self._checked
        if self.options.pooling.how == "flatten":  # the padded batch settles how wide a row is
            self._checked(self._outputs.runs(fed))
            by_name = _numbered
        try:
            parts = [by_name(self._outputs.runs(own)) for own in feeds]
        except (RuntimeError, ValueError) as error:
            if accepts(self.model, feeds[0]) or not accepts(self.model, fed):
                raise
            raise InputError(
                f"Sample {groups[0][0]} of a batch has the length {lengths.min()}, on which "
                f"{self.options.owner} cannot run without padding. Leave out such short samples."
            ) from error
        return {
            name: _joined([part[name] for part in parts], groups, width)
            for name, width in self._widths.items()
        }

    def _most_padded(self, fed: Feed) -> tuple[Feed, Feed] | None:
        """That sample with and without padding, if it has over twice the most tested so far."""
        pads = (~fed.mask).sum(dim=1)
        most, row = map(int, pads.where(fed.mask.any(dim=1), 0).max(dim=0))
        if most <= 2 * self._tested_padding:
            return None
        self._tested_padding = most
        # Twice, so that no squeeze() removes the axis of the samples.
        return subset(fed, [row, row]), subset(fed, [row, row], fed.mask.shape[1] - most)

    def _test_padding(self, padded: Feed, alone: Feed) -> None:
        """A model may ignore its mask, or read a position that holds padding."""
        precision = PrecisionTracker()
        try:
            with same_random_state(), without_autocast(), precision.following():
                unpadded, runs = self._outputs.runs(alone), self._outputs.runs(padded)
        except Exception:  # the model takes one length only, so the padding cannot vary
            return
        share = max(_ROUNDING_SHARE, _ROUNDINGS * precision.eps)
        # A decoder's tokens have a mask of their own, which was not applied.
        for name in (name for name in runs if name not in self._outputs.in_decoder):
            for (actual, *_), (expected, *_) in zip(runs[name], unpadded[name], strict=False):
                gap = actual[: len(expected), : expected.shape[1]] - expected
                if gap.norm() > share * expected.norm():
                    is_own = callable(self.options.pooling.how)
                    raise InputError(
                        f"Padding changes the output of {self._outputs.called(name)}, so the "
                        f"model{' or the pool function' * is_own} does not apply the mask there. "
                        "Choose earlier layers, or give batches with no padding."
                    )

    def _checked(self, runs: dict[str, list[Rows]]) -> dict[str, Rows]:
        called = self._outputs.called
        if idle := [called(name) for name, run in runs.items() if not run]:
            raise InputError(
                f"The forward pass never ran {listing(idle)}. Choose layers that run on every "
                "batch in evaluation mode."
            )
        if not runs:
            raise InputError(
                f"No default layer of {self.options.owner} gives one row per sample"
                f"{', with positions' * (self.options.pooling.how == 'positions')}. "
                "Name the layers."
            )
        matrices = _numbered(runs)
        widths = {key: rows.values.shape[1] for key, rows in matrices.items()}
        self._widths = self._widths or widths
        if changed := sorted(widths.keys() ^ self._widths.keys()):
            raise InputError(
                f"How often {called(changed[0].partition('#')[0])} runs differs from batch "
                "to batch. Choose the layer that contains it."
            )
        for key, width in widths.items():
            if width != self._widths[key]:
                raise InputError(
                    f"In the first batch {called(key)} gave {self._widths[key]} columns, and "
                    f'now it gives {width}. With pool="flatten", bring all samples to one size or '
                    "padded length. Otherwise set feature_axis to the axis of its features."
                )
        return matrices


def _numbered(runs: dict[str, list[Rows]]) -> dict[str, Rows]:
    return {
        (name or WHOLE_MODEL) + (f"#{index + 1}" if len(run) > 1 else ""): rows
        for name, run in runs.items()
        for index, rows in enumerate(run)
    }


def _joined(parts: list[Rows], samples: list[np.ndarray], width: int) -> Rows:
    """Each part is of some `samples`. Their rows go back in order, filled up with zeros."""
    import torch

    pad = torch.nn.functional.pad
    values = torch.cat([pad(part.values, (0, width - part.values.shape[1])) for part in parts])
    places = np.hstack(
        [
            [own] if part.places is None else [own[part.places[0]], part.places[1]]
            for part, own in zip(parts, samples, strict=True)
        ]
    )
    order = np.argsort(places[0], kind="stable")
    return Rows(values[order], parts[0].eps, None if parts[0].places is None else places[:, order])

"""Run one model on one batch at a time, and read its chosen layers as matrices."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from importlib.util import find_spec
from operator import length_hint
from typing import Any

from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError, InputTypeError
from .._runtime.options import choice
from .._runtime.threads import progress
from .features import FeatureTracker
from .feeding import Feed, feed, first_tensor, run_model, subset, trial_shapes
from .layers import Layers, choose_layers, is_sequence_first, lineage, sample_axes
from .pooling import POOLINGS

_WHOLE_MODEL = "output"
# Rounding, that of a GPU's TF32 too, changes a row by less than this share, or this many roundings.
_ROUNDING_SHARE = 0.005
_ROUNDINGS = 16
_NO_TORCHSCRIPT = (
    "TorchScript runs no hooks: pass the model as it was before torch.jit.script or "
    "torch.jit.trace."
)


class _Unreadable(InputError):
    """A layer's output is no batch of samples."""


class Probe:
    """The first batch settles which matrices there are, and how wide each is."""

    def __init__(
        self, model: Any, layers: Layers, pool: str, feature_axis: int | None, owner: str
    ) -> None:
        if find_spec("torch") is None:
            raise ImportError(
                "Reading a model's layers needs PyTorch. In a clone of repcheck, run: "
                'pip install "./python[torch]"'
            )
        from torch import jit, nn

        if not isinstance(model, nn.Module):
            raise InputTypeError(
                f"{owner} must be a torch.nn.Module, not a {type(model).__name__}."
            )
        if feature_axis not in (None, 1, -1):
            raise InputError(f"feature_axis must be 1, -1 or None, not {literal(feature_axis)}.")
        # Replicas would each run the hooks on a share of the batch.
        is_replicated = isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel)
        model = model.module if is_replicated else model
        self.model = getattr(model, "_orig_mod", model)  # code from torch.compile skips new hooks
        if isinstance(self.model, jit.ScriptModule):
            raise InputTypeError(f"The layers of {owner} cannot be read. {_NO_TORCHSCRIPT}")
        self._owner, self._pool = owner, choice("pool", pool, POOLINGS)
        self._modules = choose_layers(self.model, layers, owner)
        for name, module in self._modules.items():
            if isinstance(module, jit.ScriptModule):
                raise InputTypeError(f"Cannot read {self._called(name)}. {_NO_TORCHSCRIPT}")
        self._are_defaults, self._given_axis = layers is None, feature_axis
        self._in_decoder = set(filter(self._is_in_decoder, self._modules))
        self._trial: tuple[dict[Any, Any], int] = ({}, 0)
        self._sample_axes: dict[tuple[str, int], int] = {}
        self._feature_axes: dict[tuple[str, int], int | None] = {}
        self._tested_padding = 0
        self._widths: dict[str, int] = {}
        self._copies: dict[tuple[str, int], Any] = {}

    def read(self, batch: Any) -> dict[str, Any]:
        """Matrices on the model's device. The next call may write over them."""
        fed = feed(self.model, batch)
        if not fed.n_samples:
            return {}
        is_first = not self._widths
        if is_first:
            self._trial = trial_shapes(self.model, fed, self._modules)
        alone = self._most_padded(fed)
        needs_axes = self._pool != "flatten" or fed.mask is not None
        runs = self._runs(fed, FeatureTracker() if needs_axes and not self._feature_axes else None)
        if self._are_defaults and is_first:
            runs = {name: run for name, run in runs.items() if run}
            self._modules = {name: self._modules[name] for name in runs}
        matrices = self._checked(runs)
        if alone is not None:
            self._test_padding(fed, runs, *alone)
        return matrices

    def _runs(self, fed: Feed, tracker: Any) -> dict[str, list[Any]]:
        runs: dict[str, list[Any]] = {name: [] for name in self._modules}
        unreadable: set[str] = set()

        def record(name: str, output: Any) -> None:
            try:
                runs[name].append(self._matrix(name, len(runs[name]), output, fed, tracker))
            except _Unreadable:
                if self._widths or not self._are_defaults:
                    raise
                unreadable.add(name)

        with tracker.following() if tracker else nullcontext():
            run_model(self.model, fed, self._modules, record)
        return {name: run for name, run in runs.items() if name not in unreadable}

    def _matrix(self, name: str, run: int, output: Any, fed: Feed, tracker: Any) -> Any:
        import torch

        key, layer, values = (name, run), self._called(name), first_tensor(output)
        if values is None or values.is_complex():
            raise _Unreadable(f"The output of {layer} holds no real tensor. Choose another layer.")
        mask = fed.decoder_mask if name in self._in_decoder else fed.mask
        if values.is_nested:  # torch.nn's transformers drop the padding themselves
            values = values.to_padded_tensor(0, (*mask.shape, values.size(-1)))
        if not self._widths:
            self._sample_axes[key] = self._sample_axis(key, values.shape, fed.n_samples)
        if key not in self._sample_axes:  # one run too many, which _checked refuses
            return values.new_empty(0, 0)
        if tracker:
            found = tracker.feature_axis(values, self._sample_axes[key])
            self._feature_axes[key] = self._given_axis or found
        if values.shape[self._sample_axes[key] :][:1] != (fed.n_samples,):
            raise self._no_rows(name, values.shape, fed.n_samples)
        values = values.movedim(self._sample_axes[key], 0)
        values = values if values.dtype == torch.float64 else values.float()
        if values.ndim < 3:
            if self._pool == "positions" and self._are_defaults:
                raise _Unreadable(f"The output of {layer} has no positions.")
            return values.reshape(len(values), -1).clone()
        if self._pool == "flatten" and mask is None:
            return self._copied(key, values).flatten(1)
        if (axis := self._feature_axes[key]) is None:
            raise InputError(
                f"It is unclear which axis of {layer} holds the features, in the shape "
                f"{tuple(values.shape)}. Set feature_axis to 1 or -1, or choose other layers."
            )
        values = values.movedim(axis, -1).flatten(1, -2)
        return POOLINGS[self._pool](values, self._fitted(mask, values, layer))

    def _sample_axis(self, key: tuple[str, int], shape: tuple[int, ...], count: int) -> int:
        name, (shapes, trial_count) = key[0], self._trial
        axes = sample_axes(shape, count, shapes.get(key), trial_count)
        is_tried = shapes.get(key) is not None
        if not axes or (len(axes) > 1 and is_tried):
            raise self._no_rows(name, shape, count)
        if not is_tried and axes != [0]:
            raise InputError(
                f"It is unclear which axis of {self._called(name)} counts the {count} samples, in "
                f"the shape {tuple(shape)}, since the model failed on another number of samples. "
                "Use another batch size, or other layers."
            )
        if axes == [0] and len(shape) == 3 and is_sequence_first(self.model, name):
            raise InputError(
                f"With batch_first=False, {self._called(name)} takes the batch's first axis for "
                "the sequence. That axis must count the samples: set batch_first=True, or "
                "transpose inside the model."
            )
        return axes[0]

    def _no_rows(self, name: str, shape: tuple[int, ...], count: int) -> _Unreadable:
        return _Unreadable(
            f"The batch has {count} samples, but {self._called(name)} gave {shape[0]} rows, in the "
            f"shape {tuple(shape)}, which are not those samples. Choose a layer with one row per "
            "sample, and give batches whose first axis counts the samples."
        )

    def _most_padded(self, fed: Feed) -> tuple[int, Feed] | None:
        """Its row and that sample with no padding, if it has over twice the most tested so far."""
        if fed.mask is None:
            return None
        pads = (~fed.mask).sum(dim=1)
        most, row = map(int, pads.where(fed.mask.any(dim=1), 0).max(dim=0))
        if most <= 2 * self._tested_padding:
            return None
        self._tested_padding = most
        # Twice, so that no squeeze() removes the axis of the samples.
        return row, subset(fed, [row, row], fed.mask.shape[1] - most)

    def _test_padding(self, fed: Feed, runs: dict[str, list[Any]], row: int, alone: Feed) -> None:
        """A model may ignore its mask, or read a position that holds padding."""
        import torch

        self._copies = {}  # they hold the matrices of the whole batch
        try:
            unpadded = self._runs(alone, None)
        except Exception:  # the model takes one length only, so the padding cannot vary
            return
        kinds = [p.dtype for p in self.model.parameters() if p.is_floating_point()]
        share = max([_ROUNDING_SHARE, *(_ROUNDINGS * torch.finfo(kind).eps for kind in set(kinds))])
        # A decoder's tokens have a mask of their own, which was not applied.
        for name in (name for name in runs if name not in self._in_decoder):
            for matrix, twice in zip(runs[name], unpadded[name], strict=False):
                expected = twice[: len(twice) // 2]
                start = row if len(matrix) == fed.n_samples else int(fed.mask[:row].sum())
                actual = matrix[start : start + len(expected), : expected.shape[1]]
                if (actual - expected).norm() > share * expected.norm():
                    raise InputError(
                        f"Padding changes the output of {self._called(name)}, so the model does "
                        "not apply the mask there. Choose earlier layers, or give batches with no "
                        "padding."
                    )

    def _copied(self, key: tuple[str, int], values: Any) -> Any:
        """Into the last batch's memory, since mapping fresh memory costs more than the copy."""
        if key not in self._copies or self._copies[key].shape != values.shape:
            self._copies[key] = values.new_empty(values.shape)
        return self._copies[key].copy_(values)

    def _fitted(self, mask: Any, values: Any, layer: str) -> Any:
        if mask is None or mask.all():
            return None
        if mask.shape != values.shape[:2]:
            raise InputError(
                f"The attention mask has {mask.shape[1]} positions and {layer} has "
                f"{values.shape[1]}, so its padding cannot be left out. Choose layers with one "
                "position per token, or give batches with no padding."
            )
        if self._pool != "positions" and not mask.any(dim=1).all():
            raise InputError("A sample is all padding, so it has nothing to pool. Leave it out.")
        return mask.to(values.device)

    def _is_in_decoder(self, name: str) -> bool:
        for depth, module in enumerate(lineage(self.model, name)):
            if getattr(getattr(module, "config", None), "is_encoder_decoder", False):
                has_decoder = any(key.endswith("decoder") for key, _ in module.named_modules())
                return has_decoder and "encoder" not in name.split(".")[depth:]
        return False

    def _called(self, name: str) -> str:
        return f"layer {literal(name or _WHOLE_MODEL)} of {self._owner}"

    def _checked(self, runs: dict[str, list[Any]]) -> dict[str, Any]:
        if idle := [self._called(name) for name, run in runs.items() if not run]:
            raise InputError(
                f"The forward pass never ran {listing(idle)}. Choose layers that run on every "
                "batch in evaluation mode."
            )
        if not runs:
            raise InputError(
                f"No default layer of {self._owner} gives one row per sample"
                f"{', with positions' if self._pool == 'positions' else ''}. Name the layers."
            )
        matrices = {
            (name or _WHOLE_MODEL) + (f"#{index + 1}" if len(run) > 1 else ""): matrix
            for name, run in runs.items()
            for index, matrix in enumerate(run)
        }
        widths = {key: matrix.shape[1] for key, matrix in matrices.items()}
        self._widths = self._widths or widths
        if changed := sorted(widths.keys() ^ self._widths.keys()):
            raise InputError(
                f"How often {self._called(changed[0].partition('#')[0])} runs differs from batch "
                "to batch. Choose the layer that contains it."
            )
        for key, width in widths.items():
            if width != self._widths[key]:
                raise InputError(
                    f"In the first batch {self._called(key)} gave {self._widths[key]} columns, and "
                    f'now it gives {width}. With pool="flatten", bring all samples to one size or '
                    "padded length. Otherwise set feature_axis to the axis of its features."
                )
        return matrices


@contextmanager
def reading(probes: Sequence[Probe], batches: Any) -> Iterator[Iterator[list[dict[str, Any]]]]:
    """Each probe's matrices for each batch, which is read once. Models evaluate meanwhile."""
    is_one_batch = isinstance(batches, Mapping | str) or hasattr(batches, "shape")
    if is_one_batch or not isinstance(batches, Iterable):
        raise InputTypeError(
            "batches must give one batch after another, as a DataLoader or a list does, and this "
            f"is a single {type(batches).__name__}. Pass [batch], or x.split(64) for a tensor."
        )

    def each_batch() -> Iterator[list[dict[str, Any]]]:
        has_rows = False
        for batch in progress(batches, batch_count(batches), "Running"):
            if all(read := [probe.read(batch) for probe in probes]):
                has_rows = True
                yield read
        if not has_rows:
            raise InputError("batches gave no samples. A generator can be read only once.")

    with ExitStack() as modes:
        for probe in probes:
            modes.enter_context(_evaluating(probe.model))
        yield each_batch()


def batch_count(batches: Any) -> int | None:
    return length_hint(batches) or None


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    try:
        model.eval()
        yield
    finally:
        model.train(modes[model])
        for module, training in modes.items():
            module.training = training

"""One forward pass, in which each chosen layer's output becomes a matrix."""

from contextlib import ExitStack
from typing import Any, NamedTuple

from .._runtime.arrays import Indices
from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError, InputTypeError, warn
from .features import FeatureTracker
from .feeding import Feed, run_model, trial_shapes
from .layers import choose_layers, is_in_decoder, is_sequence_first, sample_axes
from .nested import first_tensor
from .options import Options
from .padding import carried_masks, sliding_windows
from .pooling import Pooling
from .watching import PrecisionTracker

WHOLE_MODEL = "output"
_NO_TORCHSCRIPT = (
    "TorchScript runs no hooks: pass the model as it was before torch.jit.script or "
    "torch.jit.trace."
)

# A module's name, and how often it has run before in the pass.
_Run = tuple[str, int]


class Rows(NamedTuple):
    """`eps` is that of the type they were computed in. `places` are as from `Pooling.apply`."""

    values: Any
    eps: float
    places: Indices | None = None


class _Unreadable(InputError):
    """A layer's output is no batch of samples."""


class Outputs:
    """The first pass settles which layers are read, their axes and their precision."""

    def __init__(self, model: Any, options: Options) -> None:
        from torch import jit

        self._model, self._options = model, options
        if isinstance(model, jit.ScriptModule):
            raise InputTypeError(f"The layers of {options.owner} cannot be read. {_NO_TORCHSCRIPT}")
        self._modules = choose_layers(model, options.layers, options.owner)
        for name, module in self._modules.items():
            if isinstance(module, jit.ScriptModule):
                raise InputTypeError(f"Cannot read {self.called(name)}. {_NO_TORCHSCRIPT}")
        self.in_decoder = {name for name in self._modules if is_in_decoder(model, name)}
        self._windows = sliding_windows(model)
        self._are_defaults, self._is_first = options.layers is None, True
        self._trial: tuple[dict[Any, Any], int] = ({}, 0)
        self._precision = PrecisionTracker()
        self._sample_axes: dict[_Run, int] = {}
        self._feature_axes: dict[_Run, int | None] = {}
        self._eps: dict[_Run, float] = {}
        self._copies: dict[_Run, Any] = {}
        self._swayed: list[str] = []

    @property
    def _pooling(self) -> Pooling:
        return self._options.pooling

    def called(self, name: str) -> str:
        return f"layer {literal(name or WHOLE_MODEL)} of {self._options.owner}"

    def runs(self, fed: Feed) -> dict[str, list[Rows]]:
        """Each module's matrices. Flattened ones of a batch with no mask last until the next."""
        if self._is_first:
            self._trial = trial_shapes(self._model, fed, self._modules)
        needs_axes = not self._is_copied_whole(fed) and not self._feature_axes
        tracker = FeatureTracker() if needs_axes else None
        runs: dict[str, list[Rows]] = {name: [] for name in self._modules}
        is_choosing, unreadable = self._is_first and self._are_defaults, set[str]()

        def record(name: str, output: Any) -> None:
            try:
                runs[name].append(self._rows((name, len(runs[name])), output, fed, masks, tracker))
            except _Unreadable:
                if not is_choosing:
                    raise
                unreadable.add(name)

        with ExitStack() as watchers:
            masks = watchers.enter_context(carried_masks(fed.mask, self._windows))
            if tracker:
                watchers.enter_context(tracker.following())
            if self._is_first:
                watchers.enter_context(self._precision.following())
            run_model(self._model, fed, self._modules, record)
        if is_choosing:
            runs = {name: run for name, run in runs.items() if run and name not in unreadable}
            self._modules = {name: self._modules[name] for name in runs}
        if self._is_first and self._swayed:
            warn(
                f"In {listing(self._swayed, 4)} of {self._options.owner}, the first token is far "
                "larger than the others, so it will carry the scores. Leave it out with "
                "skip_first=1, or keep it with skip_first=0."
            )
        self._is_first = False
        return runs

    def _is_copied_whole(self, fed: Feed) -> bool:
        has_mask = fed.mask is not None or fed.decoder_mask is not None
        return self._pooling.how == "flatten" and not (self._pooling.skip_first or has_mask)

    def _rows(self, key: _Run, output: Any, fed: Feed, masks: dict[int, Any], tracker: Any) -> Rows:
        import torch

        name, layer, values = key[0], self.called(key[0]), first_tensor(output)
        if values is None or values.is_complex():
            raise _Unreadable(f"The output of {layer} holds no real tensor. Choose another layer.")
        mask, masks = (fed.decoder_mask, {}) if name in self.in_decoder else (fed.mask, masks)
        if values.is_nested:  # torch.nn's transformers drop the padding themselves
            values = values.to_padded_tensor(0, (*mask.shape, values.size(-1)))
        if self._is_first:
            self._sample_axes[key] = self._sample_axis(key, values.shape, fed.n_samples)
            own = torch.finfo(values.dtype if values.is_floating_point() else torch.float32).eps
            self._eps[key] = max(own, self._precision.eps)
        if key not in self._sample_axes:  # one run too many, which the probe refuses
            return Rows(values.new_empty(0, 0), 0)
        if tracker:
            found = tracker.feature_axis(values, self._sample_axes[key])
            self._feature_axes[key] = self._options.feature_axis or found
        if values.shape[self._sample_axes[key] :][:1] != (fed.n_samples,):
            raise self._no_rows(name, values.shape, fed.n_samples)
        values, eps = values.movedim(self._sample_axes[key], 0), self._eps[key]
        values = values if values.dtype == torch.float64 else values.float()
        if values.ndim < 3:
            if self._pooling.how == "positions" and self._are_defaults:
                raise _Unreadable(f"The output of {layer} has no positions.")
            return Rows(values.reshape(len(values), -1).clone(), eps)
        if self._is_copied_whole(fed):
            return Rows(self._copied(key, values).flatten(1), eps)
        if (axis := self._feature_axes[key]) is None:
            raise InputError(
                f"It is unclear which axis of {layer} holds the features, in the shape "
                f"{tuple(values.shape)}. Set feature_axis to 1 or -1, or choose other layers."
            )
        are_tokens, values = values.ndim == 3, values.movedim(axis, -1).flatten(1, -2)
        mask = _fitted(mask, masks, values, layer)
        if self._is_first and are_tokens and self._pooling.is_swayed_by_first_token(values, mask):
            self._swayed.append(f"layer {literal(name or WHOLE_MODEL)}")
        matrix, places = self._pooling.apply(values, mask, are_tokens)
        return Rows(matrix, eps, places)

    def _sample_axis(self, key: _Run, shape: tuple[int, ...], count: int) -> int:
        name, (shapes, trial_count) = key[0], self._trial
        axes = sample_axes(shape, count, shapes.get(key), trial_count)
        is_tried = shapes.get(key) is not None
        if not axes or (len(axes) > 1 and is_tried):
            raise self._no_rows(name, shape, count)
        if not is_tried and axes != [0]:
            raise InputError(
                f"It is unclear which axis of {self.called(name)} counts the {count} samples, in "
                f"the shape {tuple(shape)}, since the model failed on another number of samples. "
                "Use another batch size, or other layers."
            )
        if axes == [0] and len(shape) == 3 and is_sequence_first(self._model, name):
            raise InputError(
                f"With batch_first=False, {self.called(name)} takes the batch's first axis for "
                "the sequence. That axis must count the samples: set batch_first=True, or "
                "transpose inside the model."
            )
        return axes[0]

    def _no_rows(self, name: str, shape: tuple[int, ...], count: int) -> _Unreadable:
        return _Unreadable(
            f"The batch has {count} samples, but {self.called(name)} gave {shape[0]} rows, in the "
            f"shape {tuple(shape)}, which are not those samples. Choose a layer with one row per "
            "sample, and give batches whose first axis counts the samples."
        )

    def _copied(self, key: _Run, values: Any) -> Any:
        """Into the last batch's memory, since mapping fresh memory costs more than the copy."""
        if key not in self._copies or self._copies[key].shape != values.shape:
            self._copies[key] = values.new_empty(values.shape)
        return self._copies[key].copy_(values)


def _fitted(mask: Any, carried: dict[int, Any], values: Any, layer: str) -> Any:
    if mask is None or mask.all():
        return None
    mask = carried.get(values.shape[1], mask)
    if mask.shape != values.shape[:2]:
        raise InputError(
            f"The attention mask has {mask.shape[1]} positions and {layer} has "
            f"{values.shape[1]}, so its padding cannot be left out. Choose layers with one "
            "position per token, or give batches with no padding."
        )
    return mask.to(values.device)

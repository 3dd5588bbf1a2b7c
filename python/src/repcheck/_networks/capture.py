"""The outputs of PyTorch models' layers, as matrices."""

import gc
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from .._inputs.captured import with_notes
from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError, InputTypeError, warn
from .batches import SameBatches, batch_count, check_batches, unshuffled
from .layers import Layers
from .mix_ups import MixUps
from .options import Options
from .pooling import Pool
from .preparing import Prepare
from .probe import Probe, is_module
from .reading import Read, reading
from .stores import Store, open_store

_DEFAULTS = dict.fromkeys(["layers", "pool", "skip_first", "prepare", "feature_axis"])
_DEFAULTS["pool"] = "mean"


def capture(
    model: Any,
    batches: Iterable[Any],
    layers: Layers | Mapping[Any, Layers] = None,
    pool: Pool | Mapping[Any, Pool] = "mean",
    *,
    prepare: Prepare | Mapping[Any, Prepare] = None,
    skip_first: int | Mapping[Any, int] | None = None,
    folder: str | Path | None = None,
    feature_axis: int | Mapping[Any, int] | None = None,
) -> dict[str, np.ndarray]:
    """Run PyTorch models over batches, and return one matrix for each chosen layer.

    A model runs in evaluation mode, with no gradients, and is left as it was, after an error too.

    Parameters
    ----------
    model : torch.nn.Module, or a dict of them by name
        Each batch is read once and given to all. In a dict, a function of no arguments may stand
        for the model that it loads. Those are loaded one at a time, and each reads the batches
        again, which must then be the same. With a dict, `layers`, `pool`, `prepare`, `skip_first`
        and `feature_axis` may each be a dict by the same names.
    batches : iterable
        Such as a DataLoader. A batch is a tensor, a tuple that starts with the model's inputs
        (the rest, such as labels, is left out), or a dict of its arguments. Tokens that the dict's
        ``attention_mask`` marks as padding never count.
    layers : str, re.Pattern or a list of them, optional
        Names from ``model.named_modules()``, or patterns such as ``"encoder.layer.*"``, which take
        the outermost modules that match. A compiled pattern takes every module whose whole name
        matches. By default, the model's repeated blocks and the modules beside them, but not
        dropout. A module that runs twice in a pass gives ``"name#1"`` and ``"name#2"``.
    pool : {"mean", "first", "last", "flatten", "positions"} or function, default "mean"
        What becomes of a sample's tokens or pixels: their mean, the first or last one, all side by
        side, or each a row of its own. A function gets the outputs, of shape (samples, positions,
        features), and a mask of shape (samples, positions) that is False at padding. It returns a
        row for each sample.
    prepare : function, optional
        From one raw batch, such as a list of sentences, to a batch as above: a tokenizer, say.
        Models that share it get the same result, so it may be random.
    skip_first : int, optional
        Leave out so many leading tokens of each sample, such as class and register tokens. Layers
        with a grid of pixels keep them all. By default 1 for a model with causal attention, such
        as GPT-2, whose first token would carry the scores, and a warning says so. It is 0 for any
        other model, for ``pool="first"`` and for a pool function.
    folder : str or Path, optional
        Write each layer to ``<folder>/<layer>.npy``, or ``<folder>/<name>/<layer>.npy``, batch by
        batch, and return memory maps. `load_layers` opens them again.
    feature_axis : {1, -1}, optional
        The axis of the outputs that holds features or channels. By default it is followed through
        the forward pass, and a layer where it is unclear is refused.

    Returns
    -------
    dict of ndarray
        By layer, or by "name/layer" for a dict of models, with rows in the order of the batches.
        A DataLoader that shuffles is read in the order of its data set, so that captures line up,
        and a warning says so.
        Single precision, unless the model runs in double; a layer that was computed in 16 bits
        is marked so, for the rank rule. Rows that are positions come as `TokenRows`.

    Examples
    --------
    >>> import repcheck, torch
    >>> model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU())
    >>> layers = repcheck.capture(model, torch.rand(50, 3, 6, 6).split(16))
    >>> {name: matrix.shape for name, matrix in layers.items()}
    {'0': (50, 8), '1': (50, 8)}
    """
    values: Any = layers, pool, skip_first, prepare, feature_axis
    given = dict(zip(_DEFAULTS, values, strict=True))
    if is_module(model) or not isinstance(model, Mapping):
        models, loaders = {Options((), "the model", None, **given): model}, []
    else:
        models = {_options_of(name, model, given): own for name, own in _checked(model).items()}
        loaders = [options for options, own in models.items() if not is_module(own)]
    at_hand = [Probe(own, options) for options, own in models.items() if options not in loaders]
    check_batches(batches)
    mix_ups = MixUps() if len(models) > 1 else None
    paths = [options.path for options in models]
    with ExitStack() as files, unshuffled(batches):
        if len(loaders) + bool(at_hand) > 1:
            batches = SameBatches(batches)

        def read(probes: list[Probe]) -> Read:
            store = files.enter_context(open_store(folder, batch_count(batches), paths))
            return _fill(store, probes, batches, mix_ups)

        captured = read(at_hand) if at_hand else {}
        for options in loaders:
            probe = Probe(models[options](), options)
            captured |= read([probe])
            loaded = weakref.ref(probe.model)
            del probe
            if loaded() is not None:  # it refers to itself, as with accelerate's hooks
                gc.collect()
        if not all(len(rows.values) for rows in captured.values()):
            raise InputError(
                "No sample has a token after those that are left out, as a causal model's first is "
                "by default. Put a start token before each text, or pass skip_first=0."
            )
        if shortened := [options.owner for options in models if options.pooling.drops_unasked]:
            warn(
                f"The first token is left out for {listing(shortened, 4)}, since under causal "
                "attention it would carry the scores. Pass skip_first=1 for the same with no "
                "warning, or skip_first=0 to keep it."
            )
        return _labelled(captured, paths)


def _fill(store: Store, probes: list[Probe], batches: Any, mix_ups: MixUps | None) -> Read:
    with reading(probes, batches, mix_ups) as reads:
        for read in reads:
            store.add(read)
    return store.rows()


def _checked(models: Mapping[Any, Any]) -> Mapping[Any, Any]:
    if not models:
        raise InputError("The dict of models is empty.")
    _refuse_repeats(map(str, models), "models")
    for name, model in models.items():
        if not callable(model):
            raise InputTypeError(
                f"Model {literal(name)} must be a torch.nn.Module, or a function that loads one, "
                f"not a {type(model).__name__}."
            )
    return models


def _options_of(name: Any, models: Mapping[Any, Any], given: dict[str, Any]) -> Options:
    """A model that an option's dict does not name has the default."""
    own = dict(given)
    for option, value in given.items():
        if isinstance(value, Mapping):
            if unknown := [literal(key) for key in value if key not in models]:
                raise InputError(
                    f"{option} has an entry for {listing(unknown)}, but the models are "
                    f"{listing(map(literal, models))}."
                )
            own[option] = value.get(name, _DEFAULTS[option])
    has_own = isinstance(given["prepare"], Mapping) and own["prepare"] is not None
    own_prepare = None if has_own else f"prepare={{{literal(name)}: ...}}"
    return Options((str(name),), f"model {literal(name)}", own_prepare, **own)


def _labelled(captured: Read, paths: list[tuple[str, ...]]) -> dict[str, np.ndarray]:
    keys = sorted(captured, key=lambda key: paths.index(key[:-1]))
    _refuse_repeats(map("/".join, keys), "layers")
    return {"/".join(key): with_notes(*captured[key]) for key in keys}


def _refuse_repeats(names: Iterable[str], things: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two {things} are named {literal(repeated[0])}. Rename a model.")

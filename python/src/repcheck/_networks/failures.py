"""Why a model's own forward pass failed, where the batch shows it."""

from typing import Any

from .feeding import Feed
from .layers import only_holds
from .padding import model_config

_DECODER_INPUTS = ("decoder_input_ids", "decoder_inputs_embeds", "labels")
# RoBERTa keeps this many of its positions for itself.
_RESERVED_POSITIONS = 2


def likely_cause(model: Any, fed: Feed, owner: str) -> str | None:
    """Asked only after a failure: other models run well on each of these."""
    if only_holds(model) and "forward" not in vars(model):
        return (
            f"The {type(model).__name__} given as {owner} has no forward method, so it cannot run. "
            "Pass one of its modules, or give capture several as a plain dict by name."
        )
    config = model_config(model)
    limit = getattr(config, "max_position_embeddings", None)
    length = fed.inputs.shape[1] if fed.inputs.ndim == 2 else 0
    if limit and not fed.inputs.is_floating_point() and length > limit - _RESERVED_POSITIONS:
        return (
            f"A batch has {length:,} tokens in a sample, and {owner} has {limit:,} positions. "
            "Split long texts, or cut them with prepare=partial(tokenizer, truncation=True)."
        )
    has_decoder_input = any(key in fed.kwargs for key in _DECODER_INPUTS)
    is_whole = getattr(config, "is_encoder_decoder", False) and hasattr(model, "get_encoder")
    if is_whole and not has_decoder_input:
        return (
            f"The decoder of {owner} has no input. Pass model.get_encoder() to read the encoder "
            "alone, or add decoder_input_ids to each batch."
        )
    if fed.args and isinstance(fed.args[0], list | tuple):
        return (
            f"The first item of each batch has {len(fed.args[0])} parts, and {owner} failed on "
            "it. If they are its inputs, pass prepare=lambda batch: tuple(batch[0]). To give it "
            "one of them, pass prepare=lambda batch: batch[0][0]."
        )
    return None

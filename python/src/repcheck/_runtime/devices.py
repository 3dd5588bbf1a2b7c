"""Where arrays live: on the host, or as PyTorch tensors on a device."""

import sys
from typing import Any

import numpy as np

# Apple's "mps" is left out, since it has no double precision.
DEVICE_TYPES = {"cuda"}


def device_of(values: Any) -> Any:
    """The device on which `values` are summed, or None for the host."""
    torch = sys.modules.get("torch")
    is_tensor = torch is not None and isinstance(values, torch.Tensor)
    return values.device if is_tensor and values.device.type in DEVICE_TYPES else None


def has_room(device: Any, needed_bytes: float) -> bool:
    """PyTorch's allocator can reuse what it has reserved."""
    cuda = library_of(device).cuda
    if needed_bytes <= (free := cuda.mem_get_info(device)[0]):
        return True
    return needed_bytes <= free + cuda.memory_reserved(device) - cuda.memory_allocated(device)


def empty_on(device: Any, *shape: int) -> Any:
    if device is None:
        return np.empty(shape)
    torch = library_of(device)
    # A tensor made in inference mode could not be written to outside it.
    with torch.inference_mode(False):
        return torch.empty(shape, dtype=torch.float64, device=device)


def sent_to(device: Any, values: Any) -> Any:
    return values if device is None else library_of(device).asarray(values, device=device)


def library_of(device: Any) -> Any:
    return np if device is None else sys.modules["torch"]

"""Tensors on a CUDA device, beside pytorch-cka and torch-cka on the same device.

It runs in the Python that starts it, which needs PyTorch for CUDA and both peers.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

from figures import Row, duration, faster
from harness import Shape, Timing, has_enough
from suites.layers import against_exact, label
from suites.models import BATCH, LAYERS, images_label

SHAPES = [(16, 1000, 768), (12, 4000, 768), (16, 256, 16384), (8, 20_000, 1024)]
LONG, STREAMED_ROWS = (2, 500_000, 512), 8192


def timed(call: Callable[[], Any]) -> Timing:
    """Every contender's result reaches the host, so its kernels have ended."""
    times: list[float] = []
    while not has_enough(times, 5, 0.5):
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return Timing(statistics.median(times[1:]), 0, result)


def layers(shape: Shape) -> Any:
    """ReLU layers that share 64 sources."""
    import torch

    count, rows, columns = shape
    shared = torch.randn(rows, 64) @ torch.randn(count, 64, columns) / 8
    return (shared + torch.randn(shape)).relu()


def against_pytorch_cka(shape: Shape) -> Row:
    from cka import cka_from_features

    import repcheck

    a, b = layers(shape).chunk(2)
    ours = timed(lambda: repcheck.similarity(list(a), list(b)).values)
    forms = (a, b), (list(a), list(b))
    peers = [timed(lambda form=form: cka_from_features(*form).numpy(force=True)) for form in forms]
    peer = min(peers, key=lambda timing: timing.seconds)
    exact = repcheck.similarity(list(a.double().cpu()), list(b.double().cpu())).values
    return against_exact(shape, ours, peer, exact, 2)


def against_the_host() -> Iterator[Row]:
    import repcheck

    def streamed(mats: Any) -> Any:
        seen = repcheck.Accumulator()
        for batch in mats.split(STREAMED_ROWS, dim=1):
            seen.update(list(batch))
        return repcheck.linear_cka(seen)

    calls = {
        "`similarity`": lambda mats: repcheck.similarity(list(mats)),
        "`svcca`": lambda mats: repcheck.svcca(list(mats)),
        "`Accumulator`": streamed,
    }
    there = layers(LONG)
    here = there.cpu()
    for name, call in calls.items():
        ours, host = (timed(lambda call=call, mats=mats: call(mats)) for mats in (there, here))
        yield faster(label(LONG), ours, "the host", host).in_case(name)


def against_torch_cka(count: int, side: int) -> Row:
    import torch
    from torch.utils.data import BatchSampler, DataLoader, TensorDataset
    from torch_cka import CKA
    from torchvision.models import resnet18

    import repcheck

    a, b = resnet18().eval(), resnet18().eval()
    # Images of pure noise are so alike that torch-cka's single precision gives NaN.
    images = TensorDataset(torch.randn(count, 3, side, side) + torch.randn(count, 3, 1, 1))
    batches = DataLoader(images, None, sampler=BatchSampler(range(count), BATCH, False))
    ours = timed(lambda: repcheck.compare_models(a, b, batches, LAYERS, "flatten"))
    with torch.no_grad():
        floor = timed(lambda: [(a(x), b(x)) for (x,) in batches][-1][1].cpu())
        comparison = CKA(a, b, "a", "b", LAYERS, LAYERS, "cuda")
        peer = timed(
            lambda: comparison.compare(batches, batches) or comparison.export()["CKA"].cpu()
        )
    row = faster(images_label(count, side), ours, "torch-cka", peer, 1)
    return row.beside("Forward passes", duration(floor.seconds))


def run() -> Iterator[Row]:
    import torch

    torch.manual_seed(0)
    torch.set_default_device("cuda")
    yield from map(against_pytorch_cka, SHAPES)
    yield from against_the_host()
    yield from (against_torch_cka(*size) for size in [(256, 224), (2048, 32)])

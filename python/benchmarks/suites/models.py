"""compare_models beside torch-cka and beside the forward passes alone, on two ResNet-18s."""

from collections.abc import Callable, Iterator
from typing import Any

from figures import Row, duration, faster, figure
from harness import TORCH, in_turns

LAYERS = [f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1)]
BATCH = 64
# Images and their side: those of ImageNet and of CIFAR.
WORKLOADS = [(256, 224), (256, 32), (2048, 32)]


def models_and_loader(count: int, side: int) -> tuple[Any, Any, Any]:
    """Time does not depend on the weights or the pixels, so both are random."""
    import torch
    from torch.utils.data import DataLoader, TensorDataset
    from torchvision.models import resnet18

    torch.manual_seed(0)
    images = TensorDataset(torch.randn(count, 3, side, side))
    return resnet18().eval(), resnet18().eval(), DataLoader(images, batch_size=BATCH)


def ours(count: int, side: int) -> Callable[[], Any]:
    import repcheck

    a, b, loader = models_and_loader(count, side)
    return lambda: repcheck.compare_models(a, b, loader, LAYERS, "flatten").values.tolist()


def torch_cka(count: int, side: int) -> Callable[[], Any]:
    import torch
    from torch_cka import CKA

    a, b, loader = models_and_loader(count, side)
    comparison = CKA(a, b, "a", "b", LAYERS, LAYERS)

    # It records gradients unless its caller turns them off, as here.
    @torch.no_grad()
    def run() -> Any:
        comparison.compare(loader, loader)
        return comparison.export()["CKA"].tolist()

    return run


def forward_passes(count: int, side: int) -> Callable[[], Any]:
    import torch

    a, b, loader = models_and_loader(count, side)

    @torch.no_grad()
    def run() -> None:
        for (images,) in loader:
            a(images), b(images)

    return run


def images_label(count: int, side: int) -> str:
    return f"{count:,} images of {side} x {side}"


def run() -> Iterator[Row]:
    for count, side in WORKLOADS:
        calls = [(contender, count, side) for contender in (ours, torch_cka, forward_passes)]
        timing, peer, floor = in_turns(*calls, python=TORCH)
        row = faster(images_label(count, side), timing, "torch-cka", peer, 1)
        row = row.beside("Forward passes", duration(floor.seconds))
        yield row.beside("To those", figure(timing.seconds / floor.seconds, "{:.0%}"))

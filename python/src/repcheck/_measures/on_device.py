"""The linear kernel of GPU tensors, in double precision. Only sums reach the host."""

from abc import abstractmethod
from typing import Any

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.devices import empty_on, has_room, library_of, sent_to
from .estimators import Corrected, Estimator
from .on_tiles import TilesMeasure
from .protocol import Comparison, Job, Measure

# What fetching one value for a shuffle costs, in multiplications.
_LOOK_UP_COST = 200
_BLOCK_VALUES = 2**26


def on_device(
    kernel: TilesMeasure, estimator: Estimator, mats: MatrixSet, job: Job
) -> Measure | None:
    """The cheaper side that fits. None if neither does."""
    count, widths, n_mats = mats.n_rows, np.array(mats.widths, float), len(mats)
    between = job.share * (widths.sum() ** 2 - widths @ widths) / 2
    by_features = count * (widths @ widths + (1 + job.shuffles) * between)
    by_samples = count**2 * (widths.sum() + (1 + job.shuffles) * n_mats * _LOOK_UP_COST)
    block = min(_BLOCK_VALUES, count * widths.max())
    sides = [
        (by_features, count * widths.sum() + (count + widths.max()) * widths.max(), False),
        (by_samples, 3 * n_mats * count**2 + 2 * block, True),
    ]
    fitting = (side for _, values, side in sorted(sides) if has_room(mats.device, 8 * values))
    return next((_OnDevice(kernel, estimator, side, job) for side in fitting), None)


class _OnDevice(Measure):
    """Its comparison lays all matrices out together, so a form is the matrix itself."""

    def __init__(
        self, kernel: TilesMeasure, estimator: Estimator, by_samples: bool, job: Job
    ) -> None:
        self.kernel, self.estimator = kernel, estimator
        self._by_samples, self._job = by_samples, job

    def prepare(self, matrix: Matrix) -> Matrix:
        return matrix

    def compare(self, a: Matrix, b: Matrix) -> float:
        pair = MatrixSet((a, b), ("", ""))
        return float(self.comparison(pair, [a, b]).scores(np.array([[0, 1]]))[0])

    def each(self, action: Any, source: Any) -> list[Any]:
        return list(map(action, source))

    def comparison(self, source: Any, forms: list[Any]) -> Comparison:
        corrected = (_Kernels if self._by_samples else _Columns)(self, source)
        if not len(corrected.unresolved):
            return corrected
        del corrected
        measure = self.kernel.for_job(held := source.on_host(), self._job)
        return measure.comparison(held, measure.each(measure.prepare, held))


def _centred(values: Any, out: Any) -> Any:
    """Twice, so that a constant column is exactly 0 and a large mean costs no digits."""
    library_of(out.device).subtract(values, values[0].double(), out=out)
    out -= out.mean(dim=0)
    return out


class _DeviceComparison(Corrected):
    def __init__(self, measure: _OnDevice, mats: MatrixSet, norms: Any, biased: Any) -> None:
        self._norms, self._torch = norms, library_of(mats.device)
        own = self._torch.stack([norms.sum(dim=1), biased, norms.square().sum(dim=1)], dim=1)
        super().__init__(measure, mats, list(mats), own.numpy(force=True))

    @abstractmethod
    def biased(self, pairs: Indices, orders: list[Any]) -> Floats:
        """|X'Y|^2, a row for each order of the second matrices' rows, or None for their own."""

    def sums(self, pairs: Indices) -> tuple[Floats, Floats]:
        biased, norm_products = self._sums(pairs, [None])
        return biased[0], norm_products[0]

    def shuffled_sums(self, pairs: Indices, orders: Indices) -> tuple[Floats, Floats]:
        return self._sums(pairs, list(sent_to(self._norms.device, orders)))

    def _sums(self, pairs: Indices, orders: list[Any]) -> tuple[Floats, Floats]:
        norms, biased = self._norms, self.biased(pairs, orders)
        products = [norms @ (norms if order is None else norms[:, order]).T for order in orders]
        return biased, self._torch.stack(products).numpy(force=True)[:, *pairs.T]


class _Kernels(_DeviceComparison):
    def __init__(self, measure: _OnDevice, mats: MatrixSet) -> None:
        count, device = mats.n_rows, mats.device
        self._kernels = kernels = empty_on(device, len(mats), count, count)
        for matrix, kernel in zip(mats, kernels, strict=True):
            for part in slices(matrix.width, max(1, _BLOCK_VALUES // count)):
                block = matrix.values[:, part]
                block = _centred(block, empty_on(device, *block.shape))
                kernel.addmm_(block, block.T, beta=int(part.start > 0))
        biased = library_of(device).linalg.vector_norm(kernels, dim=(1, 2)).square()
        super().__init__(measure, mats, kernels.diagonal(dim1=1, dim2=2), biased)

    def biased(self, pairs: Indices, orders: list[Any]) -> Floats:
        first = pairs.min(axis=0)
        left, right = (
            self._kernels[start : end + 1]
            for start, end in zip(first, pairs.max(axis=0), strict=True)
        )
        products = []
        for order in orders:
            moved = right if order is None else right[:, order[:, None], order]
            # A product for each row keeps more of the chip busy than one long product would.
            products.append((left.transpose(0, 1) @ moved.permute(1, 2, 0)).sum(dim=0))
        return self._torch.stack(products).numpy(force=True)[:, *(pairs - first).T]


class _Columns(_DeviceComparison):
    def __init__(self, measure: _OnDevice, mats: MatrixSet) -> None:
        torch = library_of(mats.device)
        self._rows = [_centred(m.values, empty_on(mats.device, m.n_rows, m.width)) for m in mats]
        norms = torch.stack([torch.linalg.vector_norm(rows, dim=1) for rows in self._rows])
        biased = torch.stack([torch.linalg.vector_norm(rows.T @ rows) for rows in self._rows])
        super().__init__(measure, mats, norms.square(), biased.square())

    def biased(self, pairs: Indices, orders: list[Any]) -> Floats:
        out, rows = empty_on(self._norms.device, len(orders), len(pairs)), self._rows
        for right in np.unique(pairs[:, 1]):
            places = np.flatnonzero(pairs[:, 1] == right)
            for order, norms in zip(orders, out, strict=True):
                moved = rows[right] if order is None else rows[right][order]
                for place in places:
                    self._torch.linalg.vector_norm(
                        rows[pairs[place, 0]].T @ moved, out=norms[place]
                    )
        return out.square().numpy(force=True)

"""Moments of several matrices that can be merged, for rows that are seen once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import accumulate
from typing import Any

import numpy as np

from .._inputs.checks import check_not_tiny
from .._inputs.guesses import directions, guesses
from .._inputs.matrix import MatrixSet
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.devices import device_of, library_of
from .._runtime.forks import cached_property
from .._runtime.memory import require_memory
from .._runtime.pickling import saved_part
from .._runtime.threads import parallel_map, progress
from .spread import Spread, column_norms, with_rows
from .summing import gram

# A part may be read twice, so it is small enough to stay in the operating system's file cache.
_PART_ROWS = 2**17
_KEPT_FOLD_BYTES = 2**27
_LEAST_LEFT = 1e-3
_SAMPLED_STEPS, _GUESSED_COLUMNS, _SMOOTH = 128, 512, 0.3


@saved_part
@dataclass(frozen=True)
class Schema:
    """What stays the same from batch to batch."""

    labels: tuple[str, ...]
    names: tuple[str, ...]
    widths: tuple[int, ...]
    eps: tuple[float, ...]

    @classmethod
    def of(cls, mats: MatrixSet) -> "Schema":
        return cls(mats.labels, tuple(mats.names), tuple(mats.widths), tuple(m.eps for m in mats))

    @cached_property
    def spans(self) -> list[slice]:
        stops = accumulate(self.widths)
        return [slice(stop - width, stop) for stop, width in zip(stops, self.widths, strict=True)]


@saved_part
@dataclass(frozen=True, eq=False)
class Moments:
    """Sums over the centred rows x of all matrices side by side, whose mean is `shift + offset`.

    With a holding each matrix's squared norm of x, which debiased CKA needs, `products` is the
    sum of x x', `norm_cross` of x a' and `norm_products` of a a'. `roots` has each matrix's own
    root, which tells exactly dependent columns from nearly dependent ones. `steps` has each
    one's squared distances between `n_steps` sampled rows and their next, which show a series, and
    `guesses` the right and the wrong ones that those steps gave for each pair of matrices.
    """

    schema: Schema
    n_rows: int
    shift: Floats
    offset: Floats
    products: Floats
    norm_cross: Floats
    norm_products: Floats
    roots: tuple[Floats, ...]
    steps: Floats | float = 0.0
    n_steps: float = 0
    guesses: Floats | float = 0.0

    def __len__(self) -> int:
        return len(self.schema.labels)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.schema.labels

    @property
    def names(self) -> list[str]:
        return list(self.schema.names)

    @property
    def widths(self) -> list[int]:
        return list(self.schema.widths)

    def cross(self, i: int, j: int) -> Floats:
        return self.products[self.schema.spans[i], self.schema.spans[j]]

    def spread(self, index: int) -> Spread:
        span = self.schema.spans[index]
        mean, eps = (self.shift[span], self.offset[span]), self.schema.eps[index]
        root, name = np.ascontiguousarray(self.roots[index]), self.schema.names[index]
        return Spread(self.n_rows, *mean, self.cross(index, index), eps, None, root, name)

    def checked(self) -> "Moments":
        """Some batches may be tiny, so the door's lower limit applies to all rows together."""
        sizes = np.abs(self.shift) + np.abs(self.offset) + column_norms(self.products.diagonal())
        for name, span in zip(self.names, self.schema.spans, strict=True):
            check_not_tiny(name, sizes[span].max())
        return self

    @property
    def guesses_by_pair(self) -> Floats:
        return np.broadcast_to(self.guesses, (2, len(self), len(self)))

    def likeness_of_neighbours(self) -> Floats:
        """Each matrix's correlation of a row with the next, over all its variance."""
        traces = np.array([self.products.diagonal()[span].sum() for span in self.schema.spans])
        to_any = 2 * traces * self.n_steps / (self.n_rows - 1)
        return 1 - np.divide(self.steps, to_any, out=np.ones(len(self)), where=to_any > 0)

    def constant(self) -> list[bool]:
        return [not self.products.diagonal()[span].any() for span in self.schema.spans]

    def select(self, indices: list[int], orders: Sequence[Any] | None = None) -> "Moments":
        """Those matrices, each with its columns in its entry of `orders` unless that is None."""
        old = self.schema
        fields = (old.labels, old.names, old.widths, old.eps)
        orders = [
            slice(None) if order is None else order for order in orders or [None] * len(indices)
        ]
        chosen = list(zip(indices, orders, strict=True))
        columns = np.concatenate([np.r_[old.spans[i]][order] for i, order in chosen])
        return Moments(
            Schema(*(tuple(field[i] for i in indices) for field in fields)),  # type: ignore[arg-type]
            self.n_rows,
            self.shift[columns],
            self.offset[columns],
            self.products[np.ix_(columns, columns)],
            self.norm_cross[np.ix_(columns, indices)],
            self.norm_products[np.ix_(indices, indices)],
            tuple(self.roots[i][:, order] for i, order in chosen),
            np.broadcast_to(self.steps, len(self))[indices],
            self.n_steps,
            self.guesses_by_pair[:, indices][:, :, indices],
        )

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows, under this one's names."""
        spans, count = self.schema.spans, self.n_rows + other.n_rows
        gap = (other.shift - self.shift) + (other.offset - self.offset)
        step = gap * (other.n_rows / count)
        between = gap * np.sqrt(self.n_rows * other.n_rows / count)
        products = np.outer(between, between)
        products += self.products
        products += other.products
        norm_cross, norm_products = np.zeros(self.norm_cross.shape), np.zeros((len(self),) * 2)
        for part, move in ((self, -step), (other, gap - step)):
            moved = _Move(spans, part.n_rows, part.products, move)
            norm_cross += part.norm_cross + moved.cross_gain()
            norm_products += part.norm_products + moved.square_gain(part.norm_cross)

        def root(index: int) -> Floats:
            return with_rows(
                self.roots[index], np.vstack([other.roots[index], between[spans[index]]])
            )

        schema = replace(self.schema, eps=tuple(map(max, self.schema.eps, other.schema.eps)))
        # The shift moves to the mean, or it could keep the values of one row for ever.
        shift = self.shift + (offset := self.offset + step)
        offset -= shift - self.shift
        roots = _each_root(root, schema, other.n_rows)
        steps = self.steps + other.steps, self.n_steps + other.n_steps, self.guesses + other.guesses
        sums = products, norm_cross, norm_products
        return Moments(schema, count, shift, offset, *sums, roots, *steps)


def require_room_for_moments(width: int) -> None:
    require_memory(
        8 * 6 * width**2,
        f"Streaming the cross-products of {width:,} columns",
        "Pool or drop columns, or stream fewer matrices at a time. With fewer rows than columns, "
        "pass the matrices themselves.",
    )


def moments_of(mats: MatrixSet) -> Moments:
    """Of matrices on the host, or of tensors on one device, which are summed there."""
    parts = slices(mats.n_rows, _PART_ROWS)
    each = (_part_moments(mats.take(rows)) for rows in progress(parts, len(parts), "Reading rows"))
    return reduce(Moments.merge, each)


def left_out_moments(mats: MatrixSet, folds: Indices) -> Iterator[Moments | None]:
    """Of all rows but each fold's, with no roots. None where subtracting would lose digits."""
    schema, shift, n_folds = Schema.of(mats), _typical_row(mats), int(folds.max()) + 1

    def fold_sums(fold: int) -> Floats:
        return _extended_sums(mats.take(np.flatnonzero(folds == fold)), shift)

    if 8 * n_folds * (len(shift) + len(mats)) ** 2 <= _KEPT_FOLD_BYTES:
        fold_sums = cache(fold_sums)
    total = sum(map(fold_sums, range(n_folds)))
    for fold in range(n_folds):
        rest = total - fold_sums(fold)
        # The fourth powers are the first to be drowned by an outlier.
        left, whole = (np.diagonal(sums)[len(shift) :] for sums in (rest, total))
        yield _centred(schema, shift, rest) if (left >= _LEAST_LEFT * whole).all() else None


def _typical_row(mats: MatrixSet) -> Floats:
    return np.concatenate([matrix.typical_row() for matrix in mats])


def _extended_sums(mats: MatrixSet, shift: Floats) -> Floats:
    """The sum of z z', where z is a shifted row, each matrix's squared norm of it, and 1."""
    spans, width = Schema.of(mats).spans, len(shift)

    def write(rows: slice, out: Floats) -> None:
        for index, span in enumerate(spans):
            shifted = mats[index].shifted(rows, shift[span], out[:, span])
            out[:, width + index] = library_of(device_of(out)).linalg.vecdot(shifted, shifted)
        out[:, -1] = 1

    return gram(write, mats.n_rows, width + len(mats) + 1, mats.device)


def _centred(schema: Schema, shift: Floats, sums: Floats) -> Moments:
    """From `_extended_sums`, with empty roots."""
    width, count = len(shift), int(sums[-1, -1])
    offset = sums[-1, :width] / count
    products = np.outer(offset, offset)
    products *= -count
    products += sums[:width, :width]
    moved = _Move(schema.spans, count, products, offset)
    norm_cross = sums[:width, width:-1] - moved.cross_gain()
    norm_products = sums[width:-1, width:-1] - moved.square_gain(norm_cross)
    roots = tuple(np.empty((0, own)) for own in schema.widths)
    return Moments(schema, count, shift, offset, products, norm_cross, norm_products, roots)


def _part_moments(mats: MatrixSet) -> Moments:
    schema, count, shift = Schema.of(mats), mats.n_rows, _typical_row(mats)
    moments = _centred(schema, shift, _extended_sums(mats, shift))

    def root(index: int) -> Floats:
        matrix = mats[index]
        spread = replace(moments.spread(index), matrix=matrix, stored_root=None)
        is_short = count <= matrix.width
        return np.linalg.qr(spread.centred(slice(None)), "r") if is_short else spread.root()

    moments = replace(moments, roots=_each_root(root, schema, count))
    return _with_steps(moments, mats) if count > 1 else moments


def _with_steps(moments: Moments, mats: MatrixSet) -> Moments:
    count = min(mats.n_rows // 2, _SAMPLED_STEPS)
    rows = np.arange(count) * (mats.n_rows // count) + np.array([[1], [0]])
    steps = np.array([np.square(m.block(rows[0]) - m.block(rows[1])).sum() for m in mats])
    units = [directions(matrix, rows, _GUESSED_COLUMNS) for matrix in mats]
    tally = guesses(units, np.argwhere(np.ones((len(mats),) * 2))).reshape(2, len(mats), -1)
    # Steps that go on in the same direction, in both matrices, are no fair coins.
    is_smooth = np.array([np.vdot(unit[1:], unit[:-1]) for unit in units]) > _SMOOTH * count
    tally[:, is_smooth[:, None] & is_smooth] = 0
    return replace(moments, steps=steps, n_steps=count, guesses=tally)


def _each_root(root: Callable[[int], Floats], schema: Schema, count: int) -> tuple[Floats, ...]:
    work = sum(min(count, width) * width**2 for width in schema.widths) / 32
    return tuple(parallel_map(root, range(len(schema.widths)), "Factoring", work))


class _Move:
    """What the moments of squared norms gain when `move` is added to every centred row."""

    def __init__(self, spans: list[slice], count: int, products: Floats, move: Floats) -> None:
        self.count, self.move = count, move
        self.by_matrix = np.zeros((len(move), len(spans)))
        for index, span in enumerate(spans):
            self.by_matrix[span, index] = move[span]
        self.lengths = move @ self.by_matrix
        self.traces = np.array([products.diagonal()[span].sum() for span in spans])
        self.along = np.stack([move[span] @ products[span] for span in spans], axis=1)

    def cross_gain(self) -> Floats:
        return 2 * self.along + np.outer(self.move, self.traces + self.count * self.lengths)

    def square_gain(self, norm_cross: Floats) -> Floats:
        half = 2 * self.by_matrix.T @ (norm_cross + self.along)
        half += np.outer(self.traces + self.count * self.lengths / 2, self.lengths)
        return half + half.T

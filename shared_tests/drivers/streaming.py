import pickle
from functools import reduce

import repcheck


def _part(matrix, rows):
    return getattr(matrix, "iloc", matrix)[rows]


def _updated(accumulator, batch):
    """R's accumulator never holds rows, like one that is pickled after each batch."""
    return pickle.loads(pickle.dumps(accumulator.update(batch)))


def _accumulated(mats, start, stop, batch_rows):
    accumulator = repcheck.Accumulator()
    for first in range(start, stop, batch_rows):
        rows = slice(first, min(first + batch_rows, stop))
        accumulator = _updated(accumulator, {name: _part(m, rows) for name, m in mats.items()})
    return accumulator


def streamed_scores(mats, measures, edges, batch_rows):
    """One accumulator for the rows between each two edges, merged."""
    spans = zip(edges, edges[1:], strict=False)
    whole = reduce(repcheck.Accumulator.merge, (_accumulated(mats, *s, batch_rows) for s in spans))
    scores = {name: getattr(repcheck, name)(whole) for name in measures}
    return scores | {"n_rows": whole.n_rows, "widths": list(whole.widths.values())}


def streamed_similarity(batches, times, measure):
    accumulator = reduce(_updated, batches * times, repcheck.Accumulator())
    result = repcheck.similarity(accumulator, measure=measure)
    return {"values": result.values, "chance": result.chance, "labels": result.row_labels}

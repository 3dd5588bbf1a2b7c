"""A measure's prepared matrices, by its fast paths or by `prepare` and `compare` alone."""

from repcheck._inputs.checks import read_matrices
from repcheck._measures.protocol import Comparison, Job, Prepared
from repcheck._measures.table import MEASURES


def fast(name, mats, *args, **options):
    return Prepared(MEASURES[name].with_options(*args, **options), read_matrices(mats))


def plain(name, mats, **options):
    measure, source = MEASURES[name].with_options(**options), read_matrices(mats)
    chosen = measure.for_job(source, Job())
    measure = chosen if name == "rsa" else measure  # for the others, that is a fast path
    return Comparison(measure, source, list(map(measure.prepare, source)))

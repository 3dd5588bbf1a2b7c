import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from repcheck._moments.summing import Panel, cross_products


@given(
    count=st.sampled_from([1, 513, 1100]),
    widths=st.lists(st.sampled_from([1, 70, 800]), min_size=1, max_size=3),
    slab_rows=st.sampled_from([0, 100]),
)
def test_every_route_gives_the_products(count, widths, slab_rows):
    mats = [
        np.random.default_rng(i).integers(-9, 9, (count, w)) * 1.0 for i, w in enumerate(widths)
    ]
    panels = [Panel(m.shape[1], lambda rows, out, m=m: np.copyto(out, m[rows])) for m in mats]
    pairs = [(i, j) for i in sorted({0, len(mats) - 1}) for j in range(len(mats))]
    found = cross_products(panels, count, pairs, slab_rows=slab_rows)
    for (i, j), products in zip(pairs, found, strict=True):
        np.testing.assert_array_equal(products, mats[i].T @ mats[j])

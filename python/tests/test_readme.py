import re
from pathlib import Path

import pytest

import definitions

ROOT = Path(__file__).parents[2]


def test_the_example_bears_out_the_claim_that_follows_it(monkeypatch):
    text, names = (ROOT / "README.md").read_text(), {}
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    claim = re.search(r"higher by (\S+) \(95% interval (\S+) to (\S+), p < (\S+)\)", text)
    *sizes, level = map(float, claim.groups())
    *found, p_value = names["result"].difference((0, 1), (0, 2)).iloc[0]
    assert found == pytest.approx(sizes, abs=0.005) and p_value < level
    scores = definitions.linear_cka([layer.to_numpy(float) for layer in names["layers"].values()])
    assert found[0] == pytest.approx(scores[0, 1] - scores[0, 2])

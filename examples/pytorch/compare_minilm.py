"""Which layers of all-MiniLM-L6-v2 and all-MiniLM-L12-v2 correspond?

Usage: compare_minilm.py [PICTURE]. Downloads both models from Hugging Face.
"""

import sys

from sentences import in_batches, python_reference
from transformers import AutoModel, AutoTokenizer

import repcheck

SMALL, LARGE = (f"sentence-transformers/all-MiniLM-L{depth}-v2" for depth in (6, 12))

result = repcheck.compare_models(
    AutoModel.from_pretrained(SMALL),
    AutoModel.from_pretrained(LARGE),
    in_batches(python_reference()),
    layers=["embeddings", "encoder.layer.*"],
    prepare=AutoTokenizer.from_pretrained(SMALL),  # both models have this vocabulary
    permutations=19,
    series=False,  # the sentences are sorted by length, but are no series
)
print(result.heading())
print(result.best_matches()[["row", "column", "value", "chance"]].round(3))

ax = result.plot()
ax.set(ylabel="all-MiniLM-L6-v2", xlabel="all-MiniLM-L12-v2")
ax.figure.savefig(sys.argv[1] if sys.argv[1:] else "minilm.png", dpi=80)

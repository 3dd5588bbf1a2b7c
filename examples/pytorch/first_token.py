"""Is distilgpt2's middle layer or its last more like a sentence encoder?

Usage: first_token.py [PICTURE]. Downloads both models from Hugging Face.
"""

import sys

import matplotlib.pyplot as plt
from sentences import in_batches, python_reference
from transformers import AutoModel, AutoTokenizer

import repcheck

GPT2, MINILM = "distilbert/distilgpt2", "sentence-transformers/all-MiniLM-L6-v2"
sentences = python_reference()[::3]


def layers_of(name: str, layers: str, **options: int) -> dict:
    model, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    return repcheck.capture(model, in_batches(sentences), layers, prepare=tokenizer, **options)


encoder, embedding = layers_of(MINILM, "encoder.layer.*"), "encoder.layer.5"
language = {
    "By default": layers_of(GPT2, "h.*"),
    "With the first token": layers_of(GPT2, "h.*", skip_first=0),
}
figure, axes = plt.subplots(1, 2, figsize=(11, 4.6), layout="constrained")
for ax, (title, layers) in zip(axes, language.items(), strict=True):
    # The sentences are sorted by length, but are no series.
    result = repcheck.similarity(layers, encoder, interval=0.95, series=False)
    print(title, result.difference(("h.2", embedding), ("h.5", embedding)), sep="\n")
    result.plot(ax=ax).set(title=title, ylabel="distilgpt2", xlabel="all-MiniLM-L6-v2")

shares = repcheck.sample_disagreement(language["By default"]["h.2"], encoder[embedding])
for row in shares.argsort()[::-1][:3]:
    print(f"{shares[row] / shares.mean():.1f} times the mean share: {sentences[row]}")
figure.savefig(sys.argv[1] if sys.argv[1:] else "first-token.png", dpi=80)

"""What are the independent sources?

Read `ica.py`, the estimator, and then `fit_model` in `fitting.py`, whose steps each have a file:

1. `whitening`, which gives `rows`, less any `glitches`;
2. a search for `directions` under one of the `contrasts`: `fixed_point` (with its fast path
   `fourth_moments`) or `quasi_newton`;
3. the checks `identifiability` and `mixtures`, and the warning of `doubts`.

The result is a `model`, which R shares and `model_file` saves.
"""

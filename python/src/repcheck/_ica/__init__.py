"""What are the independent sources?

Read `ica.py`, the estimator, and then `fit_model` in `fitting.py`. It has three steps: `whitening`,
the `search`, and its `doubts`. They read `rows` and use `contrasts`.

The result is a `model`, which R shares and `model_file` saves. `layout` makes rows of epochs.
"""

"""Where is this model certain?

Read `map.py`, the estimator, whose steps each have a file:

1. `tables` reads the data into `columns`, and `models` wraps the model in a `predictor`;
2. `sampling` draws by each column's `smoothing`, from the rows that `allocation` picks;
3. `estimates` averages the draws in `bins`, and `effects` calls the model again.

Both give `results`. R enters at `r.py`, with its own reading of models.
"""

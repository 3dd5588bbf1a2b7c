"""A fit's diagnostics as a table."""

from typing import Any

import pandas as pd

from .model import Model

_SHOWN = ("kurtosis", "identifiable", "convergence", "iterations", "final_delta")


class _PrintedWhole(pd.DataFrame):
    """pandas would leave out the middle columns, which say whether the fit converged."""

    def __repr__(self) -> str:
        return self.to_string(float_format="{:.4g}".format, max_rows=pd.options.display.max_rows)

    def __reduce__(self) -> Any:
        return pd.DataFrame, (pd.DataFrame(self),)


def diagnostics_of(model: Model) -> pd.DataFrame:
    columns = {name: getattr(model, name) for name in (*_SHOWN, "explained_variance_ratio")}
    return _PrintedWhole(columns, index=model.names)

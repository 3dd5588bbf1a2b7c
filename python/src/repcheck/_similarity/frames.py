"""A data frame that prints all of its columns."""

from typing import Any

import pandas as pd


class WholeFrame(pd.DataFrame):
    """Beside long labels, pandas would leave out the scores. What is made from it is plain."""

    def __repr__(self) -> str:
        with pd.option_context("display.max_columns", None):
            return super().__repr__()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return pd.DataFrame, (pd.DataFrame(self),)

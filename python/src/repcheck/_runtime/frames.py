"""A data frame that prints all of its columns."""

from typing import Any

import pandas as pd


class WholeFrame(pd.DataFrame):
    """pandas would leave out the middle ones, with the scores. What is made from it is plain."""

    def __repr__(self) -> str:
        with pd.option_context("display.max_columns", None, "display.expand_frame_repr", False):
            return super().__repr__()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return pd.DataFrame, (pd.DataFrame(self),)

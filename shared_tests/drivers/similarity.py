import repcheck


def similarity_fields(**arguments):
    result = repcheck.similarity(**arguments)
    names = ["values", "chance", "p_value", "p_adjusted", "calibrated", "lower", "upper"]
    arrays = {name: getattr(result, name) for name in names if getattr(result, name) is not None}
    return arrays | {"best": result.best_matches()["value"], "cells": result.to_frame()["value"]}


def similarity_of_gaps(**arguments):
    """A directed distance."""

    def gap(x, y, weight):
        return abs(x - y).max() * weight + (x - y).clip(0).max()

    return similarity_fields(measure=gap, **arguments)

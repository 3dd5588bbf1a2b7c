"""Checks of options. Each returns the value in its plain form."""

from collections.abc import Collection
from numbers import Real

import numpy as np

from .dialect import figure, listing, literal
from .errors import InputError, InputTypeError


def choice(name: str, value: object, choices: Collection[str], default: str | None = None) -> str:
    """One of the lower-case `choices`, typed in any letter case; None means `default`."""
    if value is None and default is not None:
        return default
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    error = InputError if isinstance(value, str) else InputTypeError
    known = listing(map(literal, choices), most=len(choices))
    raise error(f"{name} cannot be {literal(value)}. The choices are {known}.")


def whole_number(name: str, value: object, minimum: int = 1) -> int:
    """An integer, or a float that holds one, as R's numbers do."""
    number = _real(name, value)
    if not number.is_integer() or number < minimum:
        raise InputError(
            f"{name} must be a whole number of at least {minimum}, not {figure(number)}."
        )
    return int(value) if isinstance(value, int | np.integer) else int(number)


def positive_number(name: str, value: object, at_most: float = np.inf) -> float:
    number = _real(name, value)
    if not (0 < number <= at_most and np.isfinite(number)):
        limit = f"at most {at_most:g}" if np.isfinite(at_most) else "finite"
        raise InputError(f"{name} must be above 0 and {limit}, not {figure(number)}.")
    return number


def interval_level(value: object) -> float:
    if (level := positive_number("interval", value)) >= 1:
        raise InputError(f"interval is a level below 1, such as 0.95, not {level:g}.")
    return level


def number_from_zero(name: str, value: object) -> float:
    if not 0 <= (number := _real(name, value)) < np.inf:
        raise InputError(f"{name} must be at least 0 and finite, not {figure(number)}.")
    return number


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputTypeError(
            f"{name} must be {literal(True)} or {literal(False)}, not {literal(value)}."
        )
    return bool(value)


def seed(random_state: object) -> int | None:
    """A whole number as it is, or one drawn from a NumPy generator, which moves that on."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4), "little")
    return None if random_state is None else whole_number("random_state", random_state, minimum=0)


def generator(random_state: object) -> np.random.Generator:
    """A private generator. For None it is seeded afresh."""
    return np.random.default_rng(seed(random_state))


def _real(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputTypeError(f"{name} must be one number, not {literal(value)}.")
    try:
        return float(value)
    except OverflowError:
        raise InputError(f"{name} is too large a number.") from None

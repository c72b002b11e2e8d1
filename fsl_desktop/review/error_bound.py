"""The statistics of a spot check: a Clopper–Pearson bound that holds however often one tries."""

import math

from scipy.special import betaincinv

# The risks of all attempts add up to 5%. The first takes nearly all, which is just enough for the
# customary sizes (59 clean answers, or 153 with three errors, for 95% right).
_FIRST_RISK = 0.0495
_LATER_RISK = 0.05 - _FIRST_RISK


def risk(attempt: int) -> float:
    """The chance that this attempt's bound is wrong. Attempts count from 1."""
    return _FIRST_RISK if attempt == 1 else _LATER_RISK / (attempt * (attempt - 1))


def error_rate_bound(errors: int, checked: int, attempt: int = 1) -> float:
    if errors >= checked:
        return 1.0
    return float(betaincinv(errors + 1, checked - errors, 1 - risk(attempt)))


def most_wrong(errors: int, checked: int, population: int, attempt: int = 1) -> int:
    """With 95% confidence, at most this many of the population are wrong."""
    bound = math.ceil(error_rate_bound(errors, checked, attempt) * population)
    return min(bound, errors + population - checked)  # those seen to be right are right


def sample_size(error_rate: float, errors: int, attempt: int = 1) -> int:
    """The fewest answers that support this error rate if `errors` of them turn out wrong."""
    checked = errors + 1
    while error_rate_bound(errors, checked, attempt) > error_rate:
        checked += 1
    return checked

import numpy as np
import pytest

from fsl_desktop.review.counts import count_of


@pytest.mark.parametrize(
    ("mean", "found_share", "false"), [(0.3, 0.8, 0.1), (5, 0.6, 0), (5, 0.95, 3), (80, 0.85, 2)]
)
@pytest.mark.parametrize("drawn", [5, 20])
def test_the_interval_holds_the_true_count(mean, found_share, false, drawn):
    rng, held, widths = np.random.default_rng(0), 0, []
    for _ in range(200):
        true = rng.poisson(mean * rng.gamma(2, 0.5, 300))
        found = rng.binomial(true, found_share) + rng.poisson(false, 300)
        checked = [*zip(found[:drawn], true[:drawn], strict=True)]
        value, (low, high) = count_of(true[:drawn].sum(), found[drawn:].tolist(), checked)
        assert low <= value <= high
        held += low <= true.sum() <= high
        widths.append((high - low) / true.sum())
    assert held >= 180
    assert mean < 80 or np.median(widths) < 0.35


def test_too_few_checks_give_no_interval_and_complete_pictures_need_none():
    assert count_of(3, [4, 5], [(1, 1)] * 4) == (12, None)
    assert count_of(3, [], []) == (3, (3, 3))

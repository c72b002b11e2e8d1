"""The estimate tells the truth, also where the model is sure and wrong."""

import numpy as np
import pytest
from conftest import TAUGHT, kind_of
from scipy.special import expit

from fsl_desktop import FslError, Labeler
from fsl_desktop.review.estimate import Checked, Spread, estimate
from fsl_desktop.review.groups import similar_groups

NOTHING = Checked(np.zeros(0), np.zeros(0, bool))


@pytest.mark.parametrize("blind", [0, 0.1, 0.25, 0.6])
def test_random_answers_overrule_a_model_that_is_sure_and_wrong(blind):
    """`blind` is the share of its answers that are wrong whatever their odds."""
    rng, held, called_good = np.random.default_rng(0), [], []
    for _ in range(200):
        odds = rng.normal(3.5, 1, 500).clip(max=4.6)
        right = (rng.random(500) < expit(odds)) & (rng.random(500) >= blind)
        found = estimate(odds[24:], Spread(0.5, 0.5), Checked(odds[:24], right[:24]))
        held.append(found.low <= right[24:].mean() <= found.high)
        called_good.append(found.is_good)
    assert np.mean(held) >= 0.85
    assert blind < 0.2 or np.mean(called_good) <= 0.02


@pytest.mark.parametrize("share", [0, 1])
def test_answers_that_are_all_alike_leave_room_for_the_rest_being_so(share):
    found = estimate(np.zeros(500), Spread(0.5, 0.5), Checked(np.zeros(24), np.full(24, share > 0)))
    assert found.low <= share <= found.high
    assert 0.05 < found.high - found.low < 0.15


@pytest.mark.parametrize("spread", [Spread(0.1, 0.1), Spread(0.7, 6)])
@pytest.mark.parametrize("answers", [NOTHING, Checked(np.full(8, 4.6), np.ones(8, bool))])
def test_with_few_answers_it_is_wide_and_never_good_however_sure_the_model(spread, answers):
    found = estimate(np.full(100_000, 4.6), spread, answers)
    assert found.low < 0.88 < 0.98 < found.value
    assert not found.is_checked
    assert not found.is_good


def test_new_kinds_come_first_among_the_groups_and_repeats_last():
    rng, centres = np.random.default_rng(0), np.eye(8)[[0, 0, 1, 2]] + 0.4 * np.eye(8)[4:]
    kinds = np.repeat([0, 1, 2, 3], [40, 35, 20, 10])
    points = centres[kinds] + 0.03 * rng.standard_normal((len(kinds), 8))
    assert [kinds[each[0]] for each in similar_groups(points, 4)] == [0, 2, 3, 1]
    assert [kinds[each[0]] for each in similar_groups(points, 4, points[:3])][:2] == [2, 3]


@pytest.fixture
def half_taught(leaves):
    folder = [path for paths in leaves.values() for path in paths[5:]]
    return Labeler(strictness=0).fit(
        {kind: leaves[kind][:5] for kind in TAUGHT[:2]}, folder
    ), folder


def test_pictures_of_an_untaught_kind_get_no_sure_label(half_taught):
    labeler, folder = half_taught
    said = labeler.predict(folder)
    own, others = (
        [each.confidence for each in said if (kind_of(each.path) in TAUGHT[:2]) == is_taught]
        for is_taught in (True, False)
    )
    assert np.median(others) < 0.7 < 0.85 < np.median(own)
    assert all(sum(each.probabilities.values()) == pytest.approx(1) for each in said)


def test_a_spot_check_narrows_the_estimate_down_to_the_truth(half_taught):
    labeler, folder = half_taught
    truth = np.mean([each.label == kind_of(each.path) for each in labeler.predict(folder)])
    drawn = labeler.spot_check(99)
    assert sorted(drawn) == sorted(folder)
    assert labeler.spot_check(20) == drawn[:20]
    widths = []
    for count in (0, 20, len(drawn)):
        low, value, high = labeler.estimate({str(path): kind_of(path) for path in drawn[:count]})
        assert low - 1e-9 <= truth <= high + 1e-9
        widths.append(high - low)
    assert widths[0] > widths[1] > widths[2] == 0
    assert value == pytest.approx(truth)
    assert labeler.estimate(dict.fromkeys(drawn)) == (0, 0, 0)


def test_it_says_why_there_is_no_estimate(half_taught, leaves):
    labeler, folder = half_taught
    with pytest.raises(FslError, match="not one of the unlabeled"):
        labeler.estimate({leaves["Oak"][0]: "Oak"})
    with pytest.raises(FslError, match="no prediction"):
        labeler.fit({kind: leaves[kind][:1] for kind in TAUGHT}).estimate()
    with pytest.raises(FslError, match="two classes"):
        labeler.fit({"Oak": leaves["Oak"][:3]}, folder).estimate()

import numpy as np
import pytest

from fsl_desktop.methods.base import Scores
from fsl_desktop.methods.label_policy import ONE_LABEL, SEVERAL_LABELS


def answer(policy, *shares, background=None):
    found = policy.answers(Scores(np.array([shares]), np.ones(1)), background)
    return np.flatnonzero(found.applies).tolist(), *(each[0] for each in found[2:])


def test_one_label_is_the_likeliest_and_a_lone_class_gives_its_likeness():
    assert answer(ONE_LABEL, 0.2, 0.7, 0.1) == ([1], 0.7, 0.7, pytest.approx(0.5))
    assert answer(ONE_LABEL, 1.0) == ([0], 0.5, 0.5, 0.5)


def test_the_confidence_of_several_labels_is_that_of_the_whole_set():
    labels, *figures = answer(SEVERAL_LABELS, 0.9, 0.4, 0.8)
    assert (labels, figures) == ([0, 2], pytest.approx([0.9 * 0.6 * 0.8, 0.8, 0.2]))


def test_the_background_never_goes_with_another_label():
    assert answer(SEVERAL_LABELS, 0.9, 0.6, 0.7, background=2)[0] == [0, 1]
    assert answer(SEVERAL_LABELS, 0.6, 0.6, 0.7, background=2)[0] == [2]
    assert SEVERAL_LABELS.given((1, 2), 3, background=3) == (3,)
    assert SEVERAL_LABELS.given((3,), 1, background=3) == (1,)
    assert SEVERAL_LABELS.given((2,), 1, background=None) == (2, 1)


def test_an_answer_is_right_only_as_a_whole():
    shares, has = np.array([[0.9, 0.8], [0.9, 0.2]]), np.ones((2, 2), bool)
    assert SEVERAL_LABELS.are_right(shares, has, None).tolist() == [True, False]
    assert np.exp(-SEVERAL_LABELS.loss(shares, has)) == pytest.approx([0.72, 0.18])


def test_an_empty_frame_gives_its_burst_no_label():
    frames = SEVERAL_LABELS.of_probabilities(np.array([[0.9, 0.6, 0.1], [0.1, 0.1, 0.9]]))
    _, burst = SEVERAL_LABELS.pooled(None, np.zeros(2, int), frames, 0)
    assert SEVERAL_LABELS.applying(burst.probabilities, 0).tolist() == [[False, False, True]]

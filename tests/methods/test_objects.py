import numpy as np

from fsl_desktop.methods.objects import thresholds
from fsl_desktop.methods.objects.boxes import without_repeats
from fsl_desktop.methods.objects.detector import Proposals


def test_the_faint_parts_of_a_large_example_do_not_lower_the_threshold():
    whole, rng = np.array([[0.0, 0, 400, 400]]), np.random.default_rng(0)
    corners = rng.uniform(0, 360, (60, 2))
    parts = Proposals(np.r_[whole, np.c_[corners, corners + 40]], np.r_[1.0, np.full(60, 0.1)])
    folder = [Proposals(np.zeros((110, 4)), np.r_[np.full(10, 0.8), np.full(100, 0.1)])]
    alone = thresholds.from_folder(folder, [Proposals(whole, np.ones(1))], [whole])
    assert thresholds.from_folder(folder, [parts], [whole]) == alone > 0.3


def test_of_boxes_on_one_object_the_first_is_kept():
    boxes = np.array([[0, 0, 10, 10], [1, 1, 11, 11], [9, 0, 19, 10], [11, 2, 14, 5.0]])
    assert without_repeats(boxes).tolist() == [True, False, True, False]

import numpy as np
import pytest

from fsl_desktop.embedding.patch_grid import PatchGrid, tiles_of
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.base import Prior, Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.objects.boxes import are_right
from fsl_desktop.methods.objects.levels import FEATURES
from fsl_desktop.methods.objects.naming import Described
from fsl_desktop.methods.objects.objectness import Objectness, Outcomes, threshold_for
from fsl_desktop.methods.objects.regression import RegressionLearner
from fsl_desktop.methods.objects.scales import MOST_PATCHES, Scales
from fsl_desktop.support.arrays import unit

NONE = Outcomes.joined([])


def alike(count, seed):
    """Objects that share one look, which is their seed's."""
    rng = np.random.default_rng(seed)
    looks = unit(rng.normal(size=FEATURES) + 0.5 * rng.normal(size=(count, FEATURES)))
    return Described(looks.astype(np.float32), np.zeros(count))


def test_a_rejection_lowers_what_is_like_it_and_not_the_examples():
    good, bad, scores = alike(20, 0), alike(20, 1), np.full(20, 0.2, np.float32)
    rejections = Outcomes.of_rejections(bad.at(slice(1)), good.at(slice(3)))
    assert (Objectness.fit(0, NONE, NONE).confidences(scores, bad) > 0.5).all()
    assert (Objectness.fit(0, NONE, rejections).confidences(scores, bad) < 0.5).all()
    assert (Objectness.fit(0, NONE, rejections).confidences(scores, good) > 0.5).all()


@pytest.mark.parametrize("best", [-1.5, 1.5])
def test_left_out_pictures_move_a_wrong_threshold(best):
    scores, objects = np.linspace(-4, 4, 200, dtype=np.float32), alike(200, 0)
    outcomes = Outcomes(objects.embeddings, 1.5 * scores, scores > best, np.ones(200))
    kept = Objectness.fit(0, outcomes, NONE).confidences(scores, objects) > 0.5
    assert scores[kept].min() == pytest.approx(best, abs=0.5)


def test_the_threshold_follows_the_folders_scores():
    low, high = (np.r_[np.full(90, gap - 2), np.full(10, gap + 2)] for gap in (0, 1))
    assert -2 < threshold_for(low, low, False) < threshold_for(high, low, False) < 3
    assert threshold_for(np.zeros(0), np.zeros(0), False) == 0


def test_a_folder_of_nothing_but_objects_is_not_cut_in_two():
    scores = np.random.default_rng(0).normal(2, 0.4, 200)
    assert threshold_for(scores, np.full(200, 2.0), False) < scores.min()


def test_a_true_box_makes_only_one_found_box_right():
    found = np.array([[0, 0, 10, 10], [1, 1, 11, 11], [20, 0, 30, 10], [50, 50, 60, 60.0]])
    assert are_right(found, found[[0, 2]]).tolist() == [True, False, True, False]
    assert not are_right(found, found[[0, 2]], may_pair=False).any()


def test_a_class_whose_sizes_vary_does_not_set_the_scale_by_its_far_examples():
    def step(small):
        sizes = np.log([*small, 150, 160, 170, 150, 160, 170])
        return Scales.of(sizes, np.repeat([0, 1, 2], 3), np.full((9, 2), 1000)).step

    assert step([20, 40, 160]) > step([39, 40, 41])


@pytest.mark.parametrize("size", [(1, 1), (20, 9000), (640, 480), (20_000, 20_000)])
def test_every_picture_has_levels_that_halve(size):
    fine, middle, coarse = np.array(Scales(6, 0).grids(size))
    assert (fine == 2 * middle).all()
    assert (coarse == np.ceil(middle / 2)).all()
    assert 36 <= fine.prod() <= 1.01 * MOST_PATCHES


def test_single_patches_are_those_of_the_whole_grid():
    rng, grid = np.random.default_rng(0), (70, 40)
    tiles = (
        e.packed(rng.normal(size=(len(e.down.read), len(e.across.read), 8))) for e in tiles_of(grid)
    )
    patches = PatchGrid(grid, 8, b"".join(tiles))
    rows, columns = rng.integers(40, size=(50, 3)), rng.integers(70, size=(50, 3))
    assert (patches.at(rows, columns) == patches.reduced(np.asarray)[rows, columns]).all()


@pytest.mark.parametrize("unlabelled", [0, 60])
def test_the_regression_names_a_class_that_one_prototype_cannot(unlabelled):
    """The first class has two looks, of which the rarer is nearer to the second's."""
    rng, axes = np.random.default_rng(0), np.eye(FEATURES, dtype=np.float32)
    looks = unit(np.array([axes[0], axes[1] + 0.4 * axes[2], axes[1] - 0.4 * axes[2]]))

    def drawn(kinds):
        return Embeddings(looks[kinds] + rng.normal(0, 0.01, (len(kinds), FEATURES)).astype("f4"))

    kinds, asked = np.repeat([0, 1, 2], [12, 3, 4]), drawn([0, 1, 2])
    task = Task.of(drawn(kinds), kinds // 2, drawn(rng.integers(3, size=unlabelled)))
    first = AdaptiveLearner(Prior((FEATURES,), (1.0,), shrinkage=100, noise_share=0))
    assert first.guess(task, asked).tolist() == [0, 1, 1]
    assert RegressionLearner(first).guess(task, asked).tolist() == [0, 0, 1]

import numpy as np
import pytest
from conftest import encoded
from PIL import Image, ImageDraw, ImageEnhance

from fsl_desktop import Labeler
from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.embedder import Embedder, EmbeddingRequest
from fsl_desktop.embedding.encoder import BackboneEncoder, Hardware
from fsl_desktop.media.content import content_keys
from fsl_desktop.review import error_bound
from fsl_desktop.review.duplicates import duplicate_groups
from fsl_desktop.review.groups import similar_groups
from fsl_desktop.review.layout import Layout, tsne
from fsl_desktop.review.suggest import suggest
from fsl_desktop.support.arrays import ids, unit


def clusters(count, each, seed=0):
    labels = np.repeat(np.arange(count), each)
    means = np.random.default_rng(9).standard_normal((count, 30))
    scatter = 0.3 * np.random.default_rng(seed).standard_normal((len(labels), 30))
    return unit(means[labels] + scatter).astype(np.float32), labels


def test_the_customary_sample_sizes():
    assert (error_bound.sample_size(0.05, 0), error_bound.sample_size(0.05, 3)) == (59, 153)
    assert error_bound.most_wrong(0, 59, 2400) == 120
    assert error_bound.most_wrong(2, 40, 40) == 2
    assert error_bound.most_wrong(59, 59, 100) == 100
    assert sum(map(error_bound.risk, range(1, 10_000))) <= 0.05


@pytest.mark.parametrize("attempts", [1, 12])
@pytest.mark.parametrize(("population", "size"), [(2400, 59), (2400, 153), (100, 59), (50_000, 59)])
def test_the_bound_covers_however_often_one_tries(population, size, attempts):
    """A user who keeps the best of all attempts is still misled at most one time in twenty."""
    rng, runs = np.random.default_rng(0), 100_000
    bounds = np.array(
        [
            [
                error_bound.most_wrong(errors, size, population, attempt)
                for errors in range(size + 1)
            ]
            for attempt in range(1, attempts + 1)
        ]
    )
    # Just past each bound is where it fails most often.
    for wrong in {min(population, bound + 1) for bound in bounds[0, [0, 1, 3, 10]]}:
        errors = rng.hypergeometric(wrong, population - wrong, size, (runs, attempts))
        misled = (bounds[np.arange(attempts), errors].min(1) < wrong).mean()
        assert misled <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / runs)


def test_suggestions_are_doubtful_varied_and_include_the_unknown():
    points, labels = clusters(6, 30)
    points[:30] = points[0]
    margin = np.where(labels < 4, 0.1 + labels / 100, 0.99)
    novelty = np.where(labels == 5, 2.0, 0.0)
    given = {"margin": margin, "novelty": novelty}, 1.0, labels < 0, lambda at: points[at]
    chosen = suggest(5, *given)
    assert sorted(labels[chosen]) == [0, 1, 2, 3, 5]
    assert sorted(suggest(999, *given)) == list(range(180))


def test_groups_are_the_clusters_with_typical_members_first():
    points, labels = clusters(4, 20)
    groups = similar_groups(points, 4)
    assert sorted(np.unique(labels[group]).tolist() for group in groups) == [[0], [1], [2], [3]]
    likeness = points[groups[0]] @ points[groups[0]].mean(0)
    assert likeness.argmax() == 0


def test_the_layout_keeps_neighbours_and_places_new_points_among_them():
    points, labels = clusters(4, 30)
    [positions] = tsne(points)
    later, kinds = clusters(4, 5, seed=1)
    placed = Layout(lambda rows: rows, points, positions).place(later)
    nearest = np.linalg.norm(placed[:, None] - positions, axis=2).argmin(1)
    assert labels[nearest].tolist() == kinds.tolist()


def sets_of(sources):
    embedder = Embedder(BackboneEncoder(backbones.resolve(), Hardware()))
    results, store = list(embedder.read(map(EmbeddingRequest, sources))), embedder.store
    keys, found = content_keys([each.content for each in results]), ids(e.row for e in results)
    groups = duplicate_groups(keys, store.fingerprints(found), store.matrix(found), lambda: None)
    return [group.tolist() for group in groups]


def jpeg(image, quality=90):
    return encoded(image, "JPEG", quality=quality)


def test_copies_are_grouped_and_look_alikes_are_not(leaves):
    with Image.open(leaves["Oak"][0]) as oak:
        near = [
            jpeg(oak, 60),
            jpeg(oak.resize((200, 200))),
            jpeg(ImageEnhance.Brightness(oak).enhance(1.03)),
        ]
    sources = [*leaves["Oak"], leaves["Oak"][3].read_bytes(), *near]
    assert sets_of(sources) == [[0, 15, 16, 17], [3, 14]]


@pytest.fixture
def fixed_camera(tmp_path):
    """Forty noisy frames of one scene. A small animal is in frames 17 and 31, at other places."""
    rng = np.random.default_rng(0)
    scene = Image.fromarray(rng.integers(70, 190, (18, 24, 3), np.uint8)).resize((480, 360), 3)
    paths = []
    for number in range(40):
        picture = scene.copy()
        if place := {17: (90, 250), 31: (380, 80)}.get(number):
            ImageDraw.Draw(picture).ellipse((*place, place[0] + 26, place[1] + 18), (45, 30, 20))
        noisy = np.asarray(picture) + rng.normal(rng.normal(0, 2), 3, (360, 480, 3))
        paths.append(tmp_path / f"{number:02}.jpg")
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(paths[-1], quality=88)
    return paths


def test_a_small_animal_is_no_copy_of_the_empty_scene(fixed_camera):
    assert sets_of(fixed_camera) == [[n for n in range(40) if n not in (17, 31)]]


@pytest.mark.parametrize("other_class", [False, True])
def test_a_small_animal_is_suggested(fixed_camera, leaves, other_class):
    examples = {"empty": fixed_camera[:5]} | ({"leaf": leaves["Oak"][:5]} if other_class else {})
    suggested = Labeler().fit(examples, unlabeled=fixed_camera[5:]).suggest(5)
    assert {fixed_camera[17], fixed_camera[31]} <= set(suggested)

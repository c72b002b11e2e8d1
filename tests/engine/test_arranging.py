import os
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from fakes import FakeComputer
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.browsing import name_order
from fsl_desktop.engine.browsing.arranging import Arranger
from fsl_desktop.engine.browsing.name_filter import NameFilter
from fsl_desktop.engine.browsing.name_order import NameOrder
from fsl_desktop.engine.browsing.query import Order, Query
from fsl_desktop.engine.browsing.scenes import Scenes
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import File


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs a settable time zone")
def test_file_times_sort_among_exif_times_as_local_ones(tmp_path, monkeypatch, request):
    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    monkeypatch.setenv("TZ", "PST8PDT,M3.2.0,M11.1.0")
    time.tzset()
    for name, hour in (("c.jpg", 9), ("b.jpg", 10), ("a.jpg", 11)):
        exif = Image.Exif()
        if hour != 10:
            exif[306] = f"2024:07:01 {hour:02}:00:00"
        Image.new("RGB", (9, 9), (hour * 20, 0, 0)).save(tmp_path / name, exif=exif)
        os.utime(tmp_path / name, (time.mktime((2024, 7, 1, hour, 0, 0, 0, 0, -1)),) * 2)
    project = Project.new()
    project.apply(edits.add_folder(project, tmp_path))
    with Session(project, Hardware(), Mode.COMMAND, FakeComputer()) as session:
        session.finish()
        items = Arranger().arrange(Query(order=Order.DATE), session.snapshot(), lambda: None).images
        assert [project.file_of(item).path for item in items] == ["c.jpg", "b.jpg", "a.jpg"]


@given(st.lists(st.lists(st.integers(0, 999), max_size=3), max_size=5))
def test_the_order_by_name_holds_as_files_come(arrivals):
    order = NameOrder()
    with closing(Project.new()) as project:
        for numbers in [range(0, 1000, 5), *arrivals]:
            project.add_files([File(None, f"IMG_{number}") for number in numbers])
            items = order.items(project.files, project.items, lambda: None)
            found = [int(project.file_of(item).path[4:]) for item in items]
            assert found == sorted(found)
            assert sorted(items) == project.items.ids.tolist()


def test_the_order_by_name_is_remembered_only_for_the_same_files(monkeypatch):
    def ordered(numbers):
        with closing(Project.new()) as project, closing(BlobCache("predictions")) as cache:
            project.add_files([File(None, f"IMG_{number}") for number in numbers])
            items = NameOrder(cache, "one id").items(project.files, project.items, lambda: None)
            return [int(project.file_of(item).path[4:]) for item in items]

    numbers = list(range(2000, 0, -1))
    assert ordered(numbers) == sorted(numbers)
    with monkeypatch.context() as patch:
        patch.setattr(name_order, "natural_order", None)  # so that sorting would fail
        assert ordered(numbers) == sorted(numbers)
    for others in ([*numbers, 0], numbers[::-1], numbers[:1500]):
        assert ordered(others) == sorted(others)


def test_the_name_filter_ignores_case_and_encoding_as_files_come():
    names = NameFilter()
    with closing(Project.new()) as project:

        def found(text):
            files = project.items.file[project.items.ids]
            matches = names.matches(project.files, files, text, lambda: None)
            return project.files.path[files[matches]].tolist()

        project.add_files([File(None, "Cafe\u0301.jpg"), File(None, "fox.jpg")])
        assert found("CAFÉ") == ["Cafe\u0301.jpg"]
        project.add_files([File(None, "a/café 2.jpg"), File(None, "Straße.jpg")])
        assert found("CAFÉ") == ["Cafe\u0301.jpg", "a/café 2.jpg"]
        assert found("strasse") == ["Straße.jpg"]
        assert found("%") == []


def test_each_asking_finds_more_of_the_small_changes_in_a_large_folder():
    count, rng = 10_240, np.random.default_rng(0)
    layouts = rng.integers(200, size=(count // 8, 4, 4), dtype=np.uint8)
    marks = layouts.repeat(8, 0).repeat(8, 1).repeat(8, 2).reshape(count, -1)
    changed = np.arange(3, count, 64)
    marks[changed, :20] = 255
    labels = np.ones(count, int)
    labels[changed[0]] = 2  # which the model has noticed
    vectors = SimpleNamespace(has_fingerprint=np.ones(count, bool), fingerprints=marks.__getitem__)
    state = SimpleNamespace(vectors=vectors, fit=None, table=SimpleNamespace(own_guess=labels))
    scenes = Scenes(state, np.arange(count), lambda: None)
    first, second = (scenes.missed(state, lambda: None).tolist() for _ in range(2))
    assert {*first} < {*second}
    assert second == changed[1:].tolist()

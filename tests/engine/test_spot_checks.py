import shutil

import numpy as np
import pytest

from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.learning.spot_checker import statement
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import FslError
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Origin, Status


def start(session, label=None, size=10, allowed_errors=0):
    session.spot_checker.start(0.5, label, size, allowed_errors, np.random.default_rng(0))


def answer(session, wrong=0):
    frozen = enumerate(session.spot_checker.frozen_predictions().items())
    answers = {
        item: (label[0] % 3 + 1 if n < wrong else label, Origin.SPOT_CHECK)
        for n, (item, (label, _)) in frozen
    }
    session.apply(edits.confirm(session.project, answers))


def accepted(project):
    return [each.label for each in project.decisions.values() if each.status == Status.ACCEPTED]


def reopened(session):
    session.close()
    again = Session(Project.open(session.project.path), Hardware(), Mode.COMMAND)
    again.finish()
    return again


def test_a_spot_check_is_frozen_kept_and_counts_every_attempt(session):
    checker = session.spot_checker
    population = checker.candidates(0.5, None)
    start(session)
    frozen = checker.frozen_predictions()
    assert len(frozen) == 10
    assert frozen.keys() <= set(population.tolist())
    with pytest.raises(FslError, match="Answer every image"):
        checker.finish()
    answer(session, wrong=1)
    session.finish()
    assert checker.frozen_predictions() == frozen
    check = checker.finish()
    assert not check.passed
    assert statement(check).startswith(
        "1 of the 10 checked was wrong. With 95% confidence, at most"
    )
    checker.accept_finished()
    assert len(accepted(session.project)) == len(population) - 10
    session.finish()
    assert len(session.learning.fit.examples) == 25  # accepted labels do not teach
    session.undo()
    session.undo()
    with reopened(session) as again:
        assert [statement(each) for each in again.spot_checker.checks.values()] == [
            statement(check)
        ]
        assert again.spot_checker.attempt(again.spot_checker.candidates(0.9, 1)) == 2


def test_a_passed_check_can_be_accepted_after_reopening(session):
    start(session, allowed_errors=1)
    answer(session, wrong=1)
    count = len(session.spot_checker.finish().items)
    with reopened(session) as again:
        assert again.spot_checker.finished.passed
        again.spot_checker.accept_finished()
        assert len(accepted(again.project)) == count - 10
        assert again.spot_checker.finished is None


def test_a_check_follows_its_class_through_a_merge(session):
    start(session, label=3, size=5)
    session.apply(edits.merge_class(session.project, 3, 1))
    answer(session)
    assert session.spot_checker.finish().passed
    session.spot_checker.accept_finished()
    assert set(accepted(session.project)) == {1}


@pytest.mark.parametrize("is_finished", [False, True])
@pytest.mark.parametrize("gone", ["class", "folder"])
def test_a_check_whose_class_or_folder_is_gone_is_abandoned(session, photos, gone, is_finished):
    start(session, label=3, size=3)
    if is_finished:
        answer(session)
        session.spot_checker.finish()
    project = session.project
    session.apply(
        edits.delete_class(project, 3) if gone == "class" else edits.remove_folder(project, 1)
    )
    assert f"abandoned, because its {gone}" in session.notices.all[-1].text
    with reopened(reopened(session)) as again:
        again.apply(edits.add_examples(again.project, {"unicorn": []}))
        again.apply(
            edits.add_folder(again.project, shutil.copytree(photos, photos.with_name("other")))
        )
        again.finish()
        again.spot_checker.accept_finished()
        assert (again.spot_checker.open, accepted(again.project)) == (None, [])


def test_labels_given_in_bulk_are_no_answers(session):
    start(session)
    frozen = session.spot_checker.frozen_predictions()
    session.apply(
        edits.confirm(session.project, {k: (e[0], Origin.BULK) for k, e in frozen.items()})
    )
    assert session.spot_checker.unanswered() == list(frozen)
    answer(session)
    assert session.spot_checker.finish().passed

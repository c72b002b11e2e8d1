"""Quick answers first, improved by the full look."""

import threading

import numpy as np
from conftest import TAUGHT, pump_until
from driver import PATIENCE
from fakes import FakeComputer

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.encoder import Hardware, Runtime
from fsl_desktop.engine.output.results import Results
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.engine.vectors import encoders
from fsl_desktop.project import edits, model_choice
from fsl_desktop.project.project import Project


class InOrder(Runtime):
    threads = 1  # or later pictures could take every turn from the first, whose result is awaited


class SlowFullLook(FakeComputer):
    """The full look reads a picture only when it is allowed one."""

    def __init__(self):
        super().__init__()
        self.allowed = threading.Semaphore(3)

    def __call__(self, backbone, hardware):
        encoder = super().__call__(backbone, hardware)
        if backbone.keeps_shape:
            embed, runtime = encoder.embed, InOrder("cpu", "fake")
            encoder.runtime = lambda _reporter: runtime
            encoder.embed = lambda pixels: (
                all(self.allowed.acquire(timeout=PATIENCE) for _ in pixels) and embed(pixels)
            )
        return encoder


def project_of(leaves):
    project = Project.new()
    project.apply(edits.add_folder(project, leaves["Oak"][0].parents[1]))
    project.apply(edits.add_examples(project, {kind: leaves[kind][:2] for kind in TAUGHT}))
    return project


def test_quick_answers_come_first_and_end_as_a_commands(leaves, empty_cache, monkeypatch):
    monkeypatch.setattr(encoders, "_WORTH_A_FIRST_LOOK", 10)
    empty_cache()
    computer, exported = SlowFullLook(), []
    with Session(project_of(leaves), Hardware("cpu"), Mode.WINDOW, computer) as session:
        table = session.table
        pump_until(
            session,
            lambda: (
                session.reading.is_done and session.learning.is_current and session.learning.fit
            ),
        )
        assert session.reading.is_improving
        assert session.reading.backbone.size == 154
        assert table.guess[table.listed].all()
        session.learning.when_final(lambda: exported.append(Results(session).rows()), improved=True)
        margins, is_open = table.margin.copy(), table.open
        computer.allowed.release(33)
        pump_until(session, lambda: table.is_improved.sum() >= 30)
        assert table.is_improved[session.learning.training_set.examples].all()
        assert np.median(margins[is_open & table.is_improved]) < np.median(
            margins[is_open & ~table.is_improved]
        )
        item = np.flatnonzero(is_open & table.is_improved)[0]
        fit, vectors = session.learning.scorer_of(item)
        assert fit is not session.learning.fit
        assert item in vectors
        assert not exported
        computer.allowed.release(1000)
        session.finish()
        assert (session.reading.backbone.size, session.reading.is_improving) == (224, False)
    with Session(project_of(leaves), Hardware("cpu"), Mode.COMMAND, FakeComputer()) as command:
        command.finish()
        assert exported == [Results(command).rows()]
    with Session(project_of(leaves), Hardware("cpu"), Mode.WINDOW, FakeComputer()) as again:
        again.finish()
        assert again.versions.model == 0  # with all in the cache, there is no first look


def test_an_older_project_keeps_its_model_until_it_is_upgraded(leaves):
    project = project_of(leaves)
    project.write({"settings": {"look": None}})
    with Session(project, Hardware("cpu"), Mode.WINDOW, FakeComputer()) as session:
        quick = backbones.resolve(look="quick").key
        assert (session.reading.backbone.key, model_choice.can_upgrade(project)) == (quick, True)
        session.apply(model_choice.choose(project, look="auto"))
        session.finish()
        assert (session.reading.backbone.key, model_choice.can_upgrade(project)) == (
            backbones.resolve().key,
            False,
        )
        session.undo()
        session.finish()
        assert session.reading.backbone.key == quick

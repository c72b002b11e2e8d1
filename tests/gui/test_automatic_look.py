"""What the window adds by itself, and the one thing that it asks."""

import threading

import pytest
from fakes import FakeImageText

from fsl_desktop.embedding import backbones
from fsl_desktop.engine.learning import automatic
from fsl_desktop.engine.vectors import tower_reading
from fsl_desktop.errors import DownloadNeeded
from fsl_desktop.gui.dialogs.settings_panel import SettingsPanel
from fsl_desktop.project import edits, model_choice


def teach(user, colours, names=("red", "blue")):
    user.drop(user.window, colours["red"][0].parent)
    user.controller.edit(
        lambda: edits.add_examples(user.project, {n: colours[n][:3] for n in names})
    )
    user.settle()


def uses_tower(user):
    return bool(user.controller.session.learning.fit.combination.tower)


@pytest.fixture
def not_downloaded(fake_models, monkeypatch):
    def runtime(self, reporter):
        if self.hardware.asks_over < 372_000_000:
            raise DownloadNeeded(372_000_000)
        return plain(self, reporter)

    plain = FakeImageText.runtime
    monkeypatch.setattr(FakeImageText, "runtime", runtime)


def test_it_works_at_once_and_improves_after_the_download(user, colours, not_downloaded):
    teach(user, colours)
    assert user.labels()[colours["red"][5].name] == "red"
    assert not uses_tower(user)
    user.click(user.button("Download"))
    user.settle()
    assert uses_tower(user)
    assert not (user.controller.table.awaits_tower & user.controller.table.open).any()
    user.window.open_sample()
    user.settle()
    assert uses_tower(user)


def test_a_refusal_holds_for_every_project_and_can_be_taken_back(user, colours, not_downloaded):
    teach(user, colours)
    user.click(user.button("No, thanks"))
    user.window.open_sample()
    user.settle()
    assert not user.offered("Download")
    assert not uses_tower(user)
    user.work.show_settings()
    user.click(user.panel(SettingsPanel).download)
    user.settle()
    assert uses_tower(user)


def test_names_count_once_the_text_tower_is_there(user, colours, fake_models, monkeypatch):
    for module in (automatic, tower_reading):
        monkeypatch.setattr(module, "has_text_tower", lambda _: True)
    teach(user, colours)
    user.controller.edit(lambda: edits.add_examples(user.project, {"lime": []}))
    user.settle()
    assert {user.labels()[path.name] for path in colours["lime"]} == {"lime"}
    assert not model_choice.why_not(user.project, method="nearest")
    user.controller.edit(lambda: model_choice.choose(user.project, words=False))
    user.settle()
    assert "lime" not in user.labels().values()


def test_answers_do_not_wait_while_the_text_tower_is_prepared(
    user, colours, fake_models, monkeypatch
):
    for module in (automatic, tower_reading):
        monkeypatch.setattr(module, "has_text_tower", lambda _: True)
    loads, is_prepared, plain = [], threading.Event(), FakeImageText.load

    def load(self, reporter):
        loads.append(self)
        assert self is loads[0] or is_prepared.wait(60)
        plain(self, reporter)

    monkeypatch.setattr(FakeImageText, "load", load)
    user.drop(user.window, colours["red"][0].parent)
    user.wait(lambda: len(set(loads)) > 1)
    examples = {name: paths[:2] for name, paths in colours.items()}
    user.controller.edit(lambda: edits.add_examples(user.project, examples))
    user.wait(lambda: user.labels().get(colours["blue"][7].name) == "blue", 20)
    is_prepared.set()
    user.settle()
    assert user.controller.session.learning.fit.classifier.names.weights.all()


def test_an_earlier_project_keeps_its_model_until_the_upgrade(user, colours, fake_models):
    user.drop(user.window, colours["red"][0].parent)
    user.controller.edit(lambda: edits.change_settings("", {"look": backbones.FULL}))
    teach(user, colours)
    assert not uses_tower(user)
    user.click(user.button("Upgrade"))
    user.settle()
    assert uses_tower(user)
    user.work.show_settings()
    look = user.panel(SettingsPanel).look
    user.choose(look, look.itemText(1))
    assert not uses_tower(user)
    assert not user.offered("Upgrade")

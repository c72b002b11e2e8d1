"""Words in the real window."""

from huggingface_hub import constants

from fsl_desktop.engine.learning.training_set import UNBIASED_ORIGINS
from fsl_desktop.gui.browser import tiles
from fsl_desktop.project import model_choice


def new_class(user, name):
    user.click(user.work.classes.new_class)
    user.name_the_new_class(name)
    user.settle()


def test_a_name_finds_its_pictures_and_they_become_examples(user, colours):
    names = {colour: [path.name for path in paths] for colour, paths in colours.items()}
    user.drop(user.window, colours["red"][0].parent)
    user.settle()
    new_class(user, "blue")
    user.click(user.button("Use its name"))
    user.wait(lambda: sorted(user.shown()[:8]) == names["blue"])
    user.select(*names["blue"][:3])
    user.press("Ctrl+Return")
    assert len(user.project.decisions) == 3
    assert not {each.origin for each in user.project.decisions.values()} & UNBIASED_ORIGINS
    new_class(user, "red")
    assert sorted(user.shown()[:8]) == names["red"]
    assert tiles.caption(user.controller, user.work.grid.images[0]).note.startswith("~")

    user.press("Ctrl+F")
    user.press("Ctrl+A")
    user.type("lime")
    user.settle()
    assert sorted(user.shown()[:8]) == names["lime"]
    user.press("Ctrl+A")
    user.type("05.j")
    user.settle()
    assert user.shown() == ["05.jpg"]
    user.controller.edit(lambda: model_choice.choose(user.project, words=False))
    user.settle()
    assert not user.offered("Use its name")


def test_the_window_asks_before_the_download(taught, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    taught.controller.edit(lambda: model_choice.choose(taught.project, words=True))
    taught.wait(lambda: taught.offered("Download"))
    assert "1.5 GB" in taught.work.obstacle.message.text()
    assert not (tmp_path / "hub").exists()
    taught.click(taught.button("Turn words off"))
    taught.settle()
    assert not taught.work.obstacle.isVisible()

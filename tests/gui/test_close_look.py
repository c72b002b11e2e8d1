"""The close look's offers, threshold, heat maps and marks, through the real window."""

from PySide6.QtCore import QPoint, QPointF

from fsl_desktop.media.framing import Region
from fsl_desktop.project import settings
from fsl_desktop.project.records import Status


def test_an_inspector_goes_from_good_parts_to_a_marked_defect(user, parts):
    found, places = parts
    user.drop(user.window, found["good"][0].parents[1])
    user.drop(user.work.classes.new_class, *found["good"][:5])
    user.name_the_new_class("good")
    user.wait(lambda: user.offered("Yes, it is"))
    user.click(user.button("Yes, it is"))
    user.settle()
    assert all(name.startswith("stained") for name in user.shown()[:12])

    threshold, table = user.work.browser.threshold, user.controller.table
    assert table.has(Status.UNKNOWN).sum() >= 12
    user.click(threshold, QPoint(threshold.width() - 2, 20))
    assert not table.has(Status.UNKNOWN).any()
    user.press("Ctrl+Z")
    assert settings.strictness(user.project) == 0.5

    user.select("stained/stained-00.jpg")
    user.type("stained")
    user.press("Return")
    user.settle()
    assert not threshold.isVisible()
    user.select("stained/stained-00.jpg")
    item, heat = user.controller.current, user.controller.heat
    assert heat.overlay(item) is None
    user.press("F3")
    user.press("F4")
    assert heat.overlay(item)
    user.wait(lambda: heat.spot(item))
    assert heat.spot(item).width() < 240

    user.press("Space")
    canvas, (x, y) = user.work.viewer.canvas, places[found["stained"][0]]
    user.click(user.button("Mark the subject"))
    corners = [canvas.mapFromScene(QPointF(1000 * x + d, 750 * y + d)) for d in (-50, 50)]
    fit = user.controller.session.learning.fit
    user.drag(canvas.viewport(), corners)
    box = Region.parse(user.project.decisions[item].place)
    assert box.left < x < box.right < box.left + 0.15
    user.settle()
    assert user.controller.session.learning.fit is not fit
    user.press("Ctrl+Z")
    assert not user.project.decisions[item].place


def test_a_heat_map_comes_when_it_is_asked_for(taught):
    taught.select("Oak-06.jpg")
    answers, item = taught.labels(), taught.controller.current
    taught.press("F3")
    taught.wait(lambda: taught.controller.heat.overlay(item))
    taught.settle()
    assert taught.labels() == answers
    assert not taught.controller.session.reading.backbone.is_close

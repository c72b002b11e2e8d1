"""What the guide says of the view that is on show."""

from functools import partial

from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.gui.browser.browser import Browser
from fsl_desktop.gui.guide.advice import Advice
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.project import model_choice
from fsl_desktop.project.records import Status


def search_advice(controller: ProjectController, browser: Browser) -> Advice | None:
    query, project = browser.query, controller.project
    if query.only and query.tab is Tab.ALL:
        back = ("Show all", partial(browser.show_query, Query()))
        return Advice(f"Showing {query.about or 'what you lassoed in the plot'}.", [back])
    if query.words:
        teach = partial(browser.labelling.assign_named, query.name)
        text = "The best matches come first. Select those that are right."
        return Advice(text, [(f"Add to “{query.name[:30]}”", teach)])
    if query.name and not len(browser.grid.images) and model_choice.can_offer_words(project):
        turn_on = partial(controller.edit, lambda: model_choice.choose(project, words=True))
        return Advice("The search can find what the pictures show.", [("Search by words", turn_on)])
    return None


def tab_advice(browser: Browser) -> Advice | None:
    """For the views that have work of their own."""
    tab = browser.query.tab
    if tab is Tab.GROUPS:
        return _groups(browser)
    if tab is Tab.DUPLICATES:
        text = "The best copy comes first. Keeping it excludes the others, and deletes nothing."
        return Advice(text, [("Keep the best of each set", browser.duplicates.keep_best)])
    if tab is Tab.MISTAKES:
        return Advice(
            "Enter keeps a label. Shift+Enter changes it to the one proposed.", is_urged=False
        )
    if tab is Tab.UNKNOWN:
        group = partial(browser.show_query, Query(Tab.GROUPS, statuses=(Status.UNKNOWN,)))
        text = "Press a class's number, type a new class's name, or press 0 for none of these."
        return Advice(f"These are like none of the classes. {text}", [("Group them", group)], False)
    return None


def _groups(browser: Browser) -> Advice | None:
    groups = browser.groups
    if (section := groups.current) is None:
        return None
    more = ("More groups", groups.split_finer)
    if groups.is_repeat(section):
        return Advice(
            f"The model takes group {section + 1} for a class that you have. If it is a new kind, "
            "type its name."
        )
    if name := groups.proposal(section):
        text = f"Group {section + 1} looks like “{name[:30]}”. If it is not, type its name."
        return Advice(text, [(f"Call it “{name[:20]}”", partial(groups.name, section, name)), more])
    text = (
        f"What is in group {section + 1}? Type its name. The outlined pictures become its examples."
    )
    return Advice(text, [("Name it…", partial(groups.ask_name, section)), more])

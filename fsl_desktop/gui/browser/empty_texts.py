"""What a view says when it has nothing to show."""

from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.gui.state.controller import ProjectController


def empty_text(controller: ProjectController, query: Query) -> str:
    session = controller.session
    if not controller.project.shown_folders() and not query.statuses:
        return "Drop a folder of images here."
    if session.folders.is_listing:
        return "Looking for images…"
    if not controller.table.listed.any() and not query.statuses:
        return "There are no images in this folder."
    if query.words:
        return "The best matches appear here as the images are read."
    if query.label or query.statuses or query.name or query.folder:
        return "No image matches these filters."
    if query.tab in (Tab.NEXT, Tab.UNKNOWN, Tab.MISTAKES) and not session.learning.fit:
        return "This fills once the classes have examples."
    if not session.reading.is_done:
        return "Nothing so far. Images are still being read."
    return {
        Tab.NEXT: "Nothing is left to check.",
        Tab.UNKNOWN: "Every image looks like one of the classes.",
        Tab.GROUPS: "Every image has its label, so there is nothing to group.",
        Tab.DUPLICATES: "There are no copies or near copies.",
        Tab.MISTAKES: "None of your labels disagrees with the rest.",
    }.get(query.tab, "")

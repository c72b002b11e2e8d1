"""What each view says: its hint, its empty text, and the headings of its groups."""

from collections import Counter

from fsl_desktop.engine.browsing.copies import disagree
from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.project.records import Status
from fsl_desktop.review.groups import TYPICAL
from fsl_desktop.support.arrays import ids
from fsl_desktop.support.formatting import counted

TAB_TIPS = {
    Tab.ALL: "Every image in the project's folders",
    Tab.NEXT: "The images whose answers teach the most",
    Tab.UNKNOWN: "Images like none of the classes",
    Tab.GROUPS: "Similar images together, for finding classes",
    Tab.DUPLICATES: "Exact and near copies",
    Tab.MISTAKES: "Confirmed labels that disagree with the rest",
    Tab.SPOT_CHECK: "The random sample that is being checked",
}


def answer_keys(controller: ProjectController) -> str:
    if controller.project.policy.allows_several:
        return "1–9 add or remove a label. Enter confirms and moves on; 0 for no label."
    return "Enter if the label is right, else 1–9 or type a name; 0 for none of these."


def empty_text(controller: ProjectController, query: Query) -> str:
    session = controller.session
    if not controller.project.shown_folders() and not query.statuses:
        return "Drop a folder of images here, or add one under Folders."
    if session.folders.is_listing:
        return "Looking for images…"
    if not controller.table.listed.any() and not query.statuses:
        return "There are no images in this folder.\nDrop another here, or add one under Folders."
    if query.words:
        return "The best matches appear here as the images are read."
    if query.label or query.statuses or query.name or query.folder:
        return "No image matches these filters."
    if query.tab in (Tab.NEXT, Tab.UNKNOWN, Tab.MISTAKES) and not session.learning.fit:
        return "Add a few examples to each class first.\nNot sure what the classes are? Try Groups."
    if not session.reading.is_done:
        return "Nothing so far. Images are still being read."
    return {
        Tab.NEXT: "Nothing is left to check.",
        Tab.UNKNOWN: "Every image looks like one of the classes.",
        Tab.GROUPS: "There are no unknown images left to group.",
        Tab.DUPLICATES: "There are no copies or near copies.",
        Tab.MISTAKES: "No confirmed label disagrees with the rest.",
    }.get(query.tab, "")


def hint(controller: ProjectController, query: Query) -> str:
    taught = int((controller.table.example_counts() > 0).sum())
    if query.tab is Tab.ALL:
        if controller.project.setting("sample"):
            return "These leaves are drawn by the program. One kind is untaught: see Unknown."
        if (fit := controller.session.learning.fit) and fit.knows_only_background:
            return ""
        if controller.project.policy.allows_several and taught:
            return answer_keys(controller)
        if controller.heat.is_at_hand and taught > 1:
            return "F3 shows where the model looked. F4 zooms the tiles to that place."
        if not taught:
            return (
                "Select three to five images of one kind, and type a name or drag them to a class."
            )
        return (
            "Add a second class to tell them apart, or sort by likeness to find more."
            if taught == 1
            else ""
        )
    return {
        Tab.NEXT: answer_keys(controller),
        Tab.UNKNOWN: "Give these a class, type a new class's name, or press 0 for none of these.",
        Tab.GROUPS: f"Name a group (Ctrl+Enter): its first {TYPICAL} images become examples.",
        Tab.DUPLICATES: "The best copy comes first. Keeping it excludes the others.",
        Tab.MISTAKES: "Enter keeps the label. Shift+Enter changes it to the one proposed.",
    }.get(query.tab, "")


def heading(
    controller: ProjectController, tab: Tab, section: int, members: list[int], size: int
) -> tuple[str, str]:
    """A group's title and its action. `members` are its first few images."""
    if tab is Tab.DUPLICATES:
        exact = len(members) == size and len(set(controller.table.content_key[members])) == 1
        title = f"{size:,} {'exact' if exact else 'near'} copies"
        if disagree(ids(members), controller.table):
            return f"{title} · their labels disagree", "Select all"
        return title, "Keep the best"
    table = controller.table
    named = Counter(
        int(table.label[m]) for m in members[:TYPICAL] if table.status_of(m) is Status.CONFIRMED
    )
    title = (
        controller.project.classes[named.most_common(1)[0][0]].name
        if named
        else f"Group {section + 1}"
    )
    return f"{title} · {counted(size, 'image')}", "Rename…" if named else "Name this group…"

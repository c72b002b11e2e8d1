"""Every command of the window, declared once: its menu, its text, its keys and what it does."""

import sys

from PySide6.QtGui import QKeySequence

from fsl_desktop.engine.browsing.query import Tab
from fsl_desktop.gui.shell import actions
from fsl_desktop.gui.shell.actions import CommandSet, Scope
from fsl_desktop.gui.shell.window import MainWindow
from fsl_desktop.project.records import Status

Key = QKeySequence.StandardKey
_CONTROL = "Meta" if sys.platform == "darwin" else "Ctrl"  # there, Qt's Ctrl is the Command key
Command = actions.Command[MainWindow]


_BY_NAME = {
    "open folder": Command(
        "&File", "&Open folder…", lambda w: w.choose_folder(), (Key.Open,), Scope.ALWAYS
    ),
    "open project": Command(
        "&File", "Open &project…", lambda w: w.choose_project(), ("Ctrl+Shift+O",), Scope.ALWAYS
    ),
    "new project": Command(
        "&File", "&New project", lambda w: w.new_project(), (Key.New,), Scope.ALWAYS
    ),
    "start from": Command(
        "&File", "New project with these e&xamples", lambda w: w.start_from_this()
    ),
    "add folder": Command(
        "&File/",
        "&Add folder…",
        lambda w: w.work.add_folder(),
        ("Ctrl+Shift+A",),
    ),
    "folders": Command(
        "&File", "&Folders and regions…", lambda w: w.work.show_folders(), button="Folders"
    ),
    "save as": Command("&File/", "&Save as…", lambda w: w.choose_new_place(), ("Ctrl+Shift+S",)),
    "saved": Command(
        "",
        "Save",
        lambda w: w.work.controller.said.emit("Every change is saved as you make it"),
        (Key.Save,),
    ),
    "import": Command(
        "&File/", "&Import labels…", lambda w: w.choose_labels(), ("Ctrl+I",), Scope.ALWAYS
    ),
    "import folders": Command(
        "&File", "Import class fo&lders…", lambda w: w.choose_class_folders(), (), Scope.ALWAYS
    ),
    "summary": Command(
        "&File/", "Su&mmary…", lambda w: w.work.show_summary(), ("Ctrl+U",), button="Summary"
    ),
    "export": Command(
        "&File", "&Export…", lambda w: w.work.show_export(), ("Ctrl+E",), button="Export"
    ),
    "cache": Command("&File/", "Cac&he…", lambda w: w.show_cache(), (), Scope.ALWAYS),
    "close": Command("&File/", "&Close project", lambda w: w.close_project(), ("Ctrl+W",)),
    "quit": Command("&File", "&Quit", lambda w: w.close(), ("Ctrl+Q",), Scope.ALWAYS),
    "undo": Command("&Edit", "&Undo", lambda w: w.work.step_back(undo=True), (Key.Undo,)),
    "redo": Command(
        "&Edit",
        "&Redo",
        lambda w: w.work.step_back(undo=False),
        ("Ctrl+Shift+Z", "Ctrl+Y"),
    ),
    "paste": Command(
        "&Edit/", "&Paste as an example", lambda w: w.work.classes.paste(), (Key.Paste,)
    ),
    "select all": Command(
        "&Edit", "Select &all", lambda w: w.work.grid.select_all(), (Key.SelectAll,), Scope.IMAGES
    ),
    "new class": Command(
        "&Edit", "&New class", lambda w: w.work.classes.add_class(), ("Ctrl+Shift+N",)
    ),
    "confirm": Command(
        "&Label",
        "&Confirm",
        lambda w: w.work.labelling.confirm(),
        ("Return", "Enter"),
        Scope.IMAGES,
    ),
    "proposal": Command(
        "",
        "Change a suspected mistake as proposed",
        lambda w: w.work.browser.take_proposals(),
        ("Shift+Return", "Shift+Enter"),
        Scope.IMAGES,
    ),
    "find class": Command(
        "&Label", "&Give a class…", lambda w: w.work.browser.find_class(), ("/",), Scope.IMAGES
    ),
    "none": Command(
        "&Label",
        "&None of these",
        lambda w: w.work.labelling.set_aside(Status.NONE),
        ("0",),
        Scope.IMAGES,
    ),
    "exclude": Command(
        "&Label",
        "E&xclude",
        lambda w: w.work.labelling.set_aside(Status.EXCLUDED),
        ("Del", "."),
        Scope.IMAGES,
    ),
    "clear": Command(
        "&Label", "&Remove label", lambda w: w.work.labelling.clear(), ("Backspace",), Scope.IMAGES
    ),
    "main action": Command(
        "",
        "Name the group, or press the hint's button",
        lambda w: w.work.browser.main_action(),
        ("Ctrl+Return", "Ctrl+Enter"),
    ),
    "check next": Command(
        "&Label/",
        "Chec&k next",
        lambda w: w.work.show_tab(Tab.NEXT),
        ("Ctrl+J",),
        button="Check next",
    ),
    "accept": Command(
        "&Label",
        "&Accept predictions…",
        lambda w: w.work.show_accept(),
        ("Ctrl+K",),
        button="Accept",
    ),
    "accuracy": Command("&Label", "Acc&uracy…", lambda w: w.work.show_accuracy()),
    "model": Command(
        "&Label",
        "&Model and strictness…",
        lambda w: w.work.show_model(),
        ("Ctrl+,",),
    ),
    "tune": Command("&Label", "&Fine-tune…", lambda w: w.work.show_tuning(), ("Ctrl+T",)),
    "viewer": Command(
        "&View", "&Full size", lambda w: w.work.toggle_viewer(), ("Space",), Scope.IMAGES
    ),
    "zoom in": Command(
        "&View", "Zoom &in", lambda w: w.work.zoom(1), ("+", "=", "Ctrl++", "Ctrl+="), Scope.IMAGES
    ),
    "zoom out": Command(
        "&View", "Zoom &out", lambda w: w.work.zoom(-1), ("-", "Ctrl+-"), Scope.IMAGES
    ),
    "heat": Command("&View/", "&Heat map", lambda w: w.work.toggle_heat(False), ("F3",)),
    "hot spots": Command(
        "&View", "Zoom tiles to the hot spo&t", lambda w: w.work.toggle_heat(True), ("F4",)
    ),
    "bursts": Command(
        "&View",
        "Stack or spread the &bursts",
        lambda w: w.work.browser.spread_bursts(),
        ("F6",),
        applies=lambda w: bool(w.work.controller.project.setting("burst gap")),
    ),
    "camera": Command(
        "&View/", "&Camera", lambda w: w.work.toggle_camera(), ("Ctrl+R",), button="Camera"
    ),
    "next view": Command(
        "&View/", "&Next view", lambda w: w.work.next_tab(1), (f"{_CONTROL}+Tab", "Ctrl+PgDown")
    ),
    "previous view": Command(
        "&View",
        "&Previous view",
        lambda w: w.work.next_tab(-1),
        (f"{_CONTROL}+Shift+Tab", "Ctrl+PgUp"),
    ),
    "like": Command(
        "&View",
        "More &like the selection",
        lambda w: w.work.browser.more_like_selection(),
        ("Ctrl+L",),
    ),
    "search": Command(
        "&View",
        "&Search",
        lambda w: w.work.browser.filters.name.setFocus(),
        (Key.Find,),
    ),
    "refresh": Command("&View", "&Refresh", lambda w: w.work.refresh(), ("F5",)),
    "lay out": Command(
        "&View", "&Arrange the plot again", lambda w: w.work.plot.plotting.lay_out_again()
    ),
    "shortcuts": Command(
        "&Help", "&Keyboard shortcuts", lambda w: w.show_shortcuts(), ("F1", "?"), Scope.ALWAYS
    ),
    "notices": Command("&Help", "&Notices", lambda w: w.problem.show_all(), (), Scope.ALWAYS),
    "doctor": Command(
        "&Help", "&Check this computer…", lambda w: w.show_checkup(), (), Scope.ALWAYS
    ),
    "about": Command("&Help", "&About", lambda w: w.show_about(), (), Scope.ALWAYS),
}

_TOOL_BAR = {
    "Teach": ("folders", "camera"),
    "Check": ("check next", "accept"),
    "Hand over": ("summary", "export"),
}
_IMAGE_MENU = ("confirm", "find class", "none", "exclude", "clear", "viewer", "like")
_OTHER_KEYS = (
    ("1 – 9", "Give that class, and move on"),
    ("A – Z", "Find or make a class by name; / first if it starts with a digit"),
    ("Arrows, Home, End", "Move; with Shift, select, or pan a full-size image"),
    ("1 – 9, with the camera", "Hold to record; tap to correct"),
    ("F11, with the camera", "Present on the whole screen"),
    ("Esc", "Select nothing, or leave the full-size image"),
)
COMMANDS = CommandSet(_BY_NAME, _TOOL_BAR, _IMAGE_MENU, _OTHER_KEYS)

"""Every command of the window, declared once: its menu, its text, its keys and what it does."""

import sys

from PySide6.QtGui import QKeySequence

from fsl_desktop.gui.shell import actions, reasons
from fsl_desktop.gui.shell.actions import CommandSet, Scope
from fsl_desktop.gui.shell.window import MainWindow
from fsl_desktop.project import settings
from fsl_desktop.project.records import Status

Key = QKeySequence.StandardKey
_CONTROL = "Meta" if sys.platform == "darwin" else "Ctrl"  # there, Qt's Ctrl is the Command key
Command = actions.Command[MainWindow]


_BY_NAME = {
    "open folder": Command(
        "&File", "&Open folder…", lambda w: w.choose_folder(), (Key.Open,), Scope.ALWAYS
    ),
    "open project": Command(
        "&File", "Open &project…", lambda w: w.choose_project(), (), Scope.ALWAYS
    ),
    "new project": Command("&File", "&New project", lambda w: w.new_project(), (), Scope.ALWAYS),
    "start from": Command(
        "&File",
        "New project with these e&xamples",
        lambda w: w.start_from_this(),
        why_not=reasons.no_model,
    ),
    "save as": Command("&File", "&Save as…", lambda w: w.choose_new_place(), ("Ctrl+Shift+S",)),
    "saved": Command(
        "",
        "Save",
        lambda w: w.work.controller.said.emit("Every change is saved as you make it"),
        (Key.Save,),
    ),
    "folders": Command(
        "", "Add a folder, or change one", lambda w: w.work.show_folders(), button="Folders"
    ),
    "camera": Command(
        "", "Teach or try a camera", lambda w: w.work.toggle_camera(), ("Ctrl+R",), button="Camera"
    ),
    "import": Command("&File/", "&Import labels…", lambda w: w.choose_labels(), (), Scope.ALWAYS),
    "import folders": Command(
        "&File", "Import class fo&lders…", lambda w: w.choose_class_folders(), (), Scope.ALWAYS
    ),
    "import keywords": Command(
        "&File", "Import &keywords…", lambda w: w.choose_keywords(), (), Scope.ALWAYS
    ),
    "import boxes": Command(
        "&File", "Import &boxes…", lambda w: w.choose_boxes(), (), Scope.ALWAYS
    ),
    "summary": Command(
        "&File",
        "Su&mmary…",
        lambda w: w.work.show_summary(),
        ("Ctrl+U",),
        button="Summary",
        why_not=reasons.no_labels,
    ),
    "export": Command(
        "&File",
        "&Export…",
        lambda w: w.work.show_export(),
        ("Ctrl+E",),
        button="Export",
        why_not=reasons.no_labels,
    ),
    "close": Command("&File/", "&Close project", lambda w: w.close_project(), ("Ctrl+W",)),
    "quit": Command("&File", "&Quit", lambda w: w.close(), ("Ctrl+Q",), Scope.ALWAYS),
    "undo": Command("&Edit", "&Undo", lambda w: w.work.step_back(undo=True), (Key.Undo,)),
    "redo": Command(
        "&Edit", "&Redo", lambda w: w.work.step_back(undo=False), ("Ctrl+Shift+Z", "Ctrl+Y")
    ),
    "paste": Command(
        "&Edit", "&Paste as an example", lambda w: w.work.classes.paste(), (Key.Paste,)
    ),
    "select all": Command(
        "", "Select all", lambda w: w.work.grid.select_all(), (Key.SelectAll,), Scope.IMAGES
    ),
    "accept": Command(
        "&Edit/",
        "&Accept suggestions…",
        lambda w: w.work.show_accept(),
        ("Ctrl+K",),
        why_not=reasons.no_suggestions,
    ),
    "boxes": Command("&Edit", "&Box objects", lambda w: w.work.show_boxes(), ("Ctrl+B",)),
    "tune": Command(
        "&Edit", "&Fine-tune…", lambda w: w.work.show_tuning(), why_not=reasons.no_tuning
    ),
    "settings": Command(
        "&Edit", "&Settings…", lambda w: w.work.show_settings(), ("Ctrl+,",), button="Settings"
    ),
    "confirm": Command(
        "", "&Confirm", lambda w: w.work.labelling.confirm(), ("Return", "Enter"), Scope.IMAGES
    ),
    "proposal": Command(
        "",
        "Change a suspected mistake as proposed",
        lambda w: w.work.browser.take_proposals(),
        ("Shift+Return", "Shift+Enter"),
        Scope.IMAGES,
    ),
    "find class": Command(
        "", "&Another class…", lambda w: w.work.browser.find_class(), ("/",), Scope.IMAGES
    ),
    "none": Command(
        "",
        "&None of these",
        lambda w: w.work.labelling.give_status(Status.NONE),
        ("0",),
        Scope.IMAGES,
    ),
    "exclude": Command(
        "",
        "E&xclude",
        lambda w: w.work.labelling.give_status(Status.EXCLUDED),
        ("Del", "."),
        Scope.IMAGES,
    ),
    "clear": Command(
        "", "&Remove label", lambda w: w.work.labelling.clear(), ("Backspace",), Scope.IMAGES
    ),
    "guide": Command(
        "",
        "Press the guide's blue button",
        lambda w: w.work.guide.take_first_choice(),
        ("Ctrl+Return", "Ctrl+Enter"),
    ),
    "viewer": Command("", "&Full size", lambda w: w.work.toggle_viewer(), ("Space",), Scope.IMAGES),
    "like": Command(
        "", "More &like the selection", lambda w: w.work.browser.more_like_selection(), ("Ctrl+L",)
    ),
    "zoom in": Command(
        "&View", "Zoom &in", lambda w: w.work.zoom(1), ("+", "=", "Ctrl++", "Ctrl+="), Scope.IMAGES
    ),
    "zoom out": Command(
        "&View", "Zoom &out", lambda w: w.work.zoom(-1), ("-", "Ctrl+-"), Scope.IMAGES
    ),
    "heat": Command(
        "&View/",
        "&Heat map",
        lambda w: w.work.controller.heat.toggle(),
        ("F3",),
        why_not=reasons.no_heat_maps,
    ),
    "hot spots": Command(
        "&View",
        "Zoom tiles to the hot spo&t",
        lambda w: w.work.controller.heat.toggle_tiles(),
        ("F4",),
        why_not=reasons.no_heat_maps,
    ),
    "bursts": Command(
        "&View",
        "Stack or spread the &bursts",
        lambda w: w.work.browser.spread_bursts(),
        ("F6",),
        applies=lambda w: settings.burst_gap(w.work.controller.project) is not None,
    ),
    "next view": Command("", "Next view", lambda w: w.work.next_tab(1), (f"{_CONTROL}+Tab",)),
    "previous view": Command(
        "", "Previous view", lambda w: w.work.next_tab(-1), (f"{_CONTROL}+Shift+Tab",)
    ),
    "search": Command("", "Search", lambda w: w.work.browser.filters.name.setFocus(), (Key.Find,)),
    "refresh": Command("", "Refresh", lambda w: w.work.refresh(), ("F5",)),
    "manual": Command("&Help", "&Manual", lambda w: w.show_manual(), ("F1",), Scope.ALWAYS),
    "shortcuts": Command(
        "&Help", "&Keyboard shortcuts", lambda w: w.show_shortcuts(), ("Ctrl+/", "?"), Scope.ALWAYS
    ),
    "notices": Command("&Help", "&Notices", lambda w: w.notice_bar.show_all(), (), Scope.ALWAYS),
    "doctor": Command(
        "&Help", "&Check this computer…", lambda w: w.show_checkup(), (), Scope.ALWAYS
    ),
    "about": Command("&Help", "&About", lambda w: w.show_about(), (), Scope.ALWAYS),
}

_IMAGE_MENU = ("find class", "confirm", "none", "exclude", "clear", "viewer", "like")
_OTHER_KEYS = (
    ("1 – 9", "Give that class, and move on"),
    ("A – Z", "Find or make a class by name; / first if it starts with a digit"),
    ("Arrows, Home, End", "Move; with Shift, select, or pan a full-size image"),
    ("1 – 9, with the camera", "Hold to record; tap to correct"),
    ("F11, with the camera", "Present on the whole screen"),
    ("Tab, with boxes", "Select the next box; arrows move it, and with Shift resize it"),
    ("Enter, with boxes", "Confirm the selected box; with none, complete the picture"),
    ("Insert or ., with boxes", "Add a box; Del removes one"),
    ("Esc", "Select nothing, or leave the full-size image"),
)
COMMANDS = CommandSet(_BY_NAME, _IMAGE_MENU, _OTHER_KEYS)

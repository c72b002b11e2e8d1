"""Three jobs in the real window, and how often the headline's range holds the truth.

    python benchmarks/jobs.py CRACKS CARD TRUTH.csv CLOTHES [SEEDS]

CRACKS and CLOTHES hold <class>/<image>. A scripted user who knows the true labels starts badly, and
then does what the guide says until it offers to finish. The headline is read after every answer to
a screenful. Set QT_QPA_PLATFORM=offscreen if there is no display.
"""

import csv
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import driver

from fsl_desktop.engine.browsing.query import Tab
from fsl_desktop.engine.output.next_step import Step
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.project import edits
from fsl_desktop.project.records import Status

driver.PATIENCE = 900
OFFERS = ("Download", "Group the bursts", "Yes, it is")


def mixed(source, folder, rng):
    """Copies in one flat folder, under names that say nothing. Returns their labels."""
    pairs = [(path, name) for name, paths in class_folders(source).items() for path in paths]
    names = (
        f"IMG_{n:04}{p.suffix}"
        for n, (p, _) in zip(rng.permutation(len(pairs)), pairs, strict=True)
    )
    return {
        shutil.copy(p, folder / new).name: label
        for new, (p, label) in zip(names, pairs, strict=True)
    }


def truth_of(user, truth, item):
    """A burst shows an animal if any of its frames does."""
    frames = user.controller.subjects.members(np.array([item])).tolist()
    names = [truth[user.project.file_of(each).path] for each in frames]
    return max(set(names), key=lambda name: (name != "empty", names.count(name)))


def share_right(user, truth):
    table, classes = user.controller.table, user.project.classes
    items = user.controller.subjects.one_each(np.flatnonzero(table.listed)).tolist()
    said = [classes[key].name if (key := table.label[item]) else "" for item in items]
    return np.mean(
        [
            table.status_of(item) is Status.CONFIRMED or name == truth_of(user, truth, item)
            for item, name in zip(items, said, strict=True)
        ]
    )


def name_it(user, name):
    user.press("/")
    user.type(name)
    user.press("Return")


def answer_screen(user, truth):
    table = user.controller.table
    for item in user.work.grid.images[table.open[user.work.grid.images]][:24].tolist():
        user.controller.select([item])
        name_it(user, truth_of(user, truth, item))


def name_new_groups(user, truth):
    """As long as the next group is of a kind that has no class."""
    while user.work.browser.query.tab is Tab.GROUPS and user.offered("Go on"):
        names = [truth_of(user, truth, item) for item in user.controller.selection.tolist()]
        if user.project.class_named(name := max(sorted(names), key=names.count)):
            user.take("Go on")
        else:
            user.controller.select(user.controller.selection[np.array(names) == name])
            user.work.browser.groups.name(user.work.browser.groups.current, name)
            user.settle()


def run(folder, truth, examples):
    """For each step: the headline's low and high, the truth, and whether it offered to finish."""
    user, steps = driver.Driver(), []
    user.drop(user.window, folder)
    given = {name: [folder / each for each in files] for name, files in examples.items()}
    user.controller.edit(lambda: edits.add_examples(user.project, given))
    while True:
        user.settle()
        if offer := next(filter(user.offered, OFFERS), "No, thanks" * user.offered("No, thanks")):
            user.take(offer)
            continue
        guide = user.work.guide
        if whole := guide.standing.whole:
            low, high = np.floor(100 * whole.low), np.ceil(100 * whole.high)
            steps.append((low, high, 100 * share_right(user, truth), len(user.project.decisions)))
        if guide.next.step is Step.FINISH:
            right = 100 * share_right(user, truth)
            user.quit()
            return steps, right
        tabs = {Step.NAME_GROUPS: Tab.GROUPS, Step.SEE_UNSURE: Tab.UNKNOWN}
        user.work.show_tab(tab := tabs.get(guide.next.step, Tab.NEXT))
        user.settle()
        (name_new_groups if tab is Tab.GROUPS else answer_screen)(user, truth)


def examples_of(truth, classes, rng):
    return {
        name: rng.permutation([e for e in truth if truth[e] == name])[:5].tolist()
        for name in classes
    }


def main(cracks, card, table, clothes, seeds=5):
    def of_cracks(folder, rng):
        truth = mixed(Path(cracks), folder, rng)
        return truth, sorted(set(truth.values()))

    def of_card(folder, _):
        shutil.copytree(card, folder, dirs_exist_ok=True)
        with Path(table).open(newline="") as file:
            truth = {row[0]: row[1] for row in [*csv.reader(file)][1:]}
        return truth, sorted(set(truth.values()))

    def of_clothes(folder, rng):
        truth = mixed(Path(clothes), folder, rng)
        return truth, rng.permutation(sorted(set(truth.values())))[:2].tolist()

    for job, prepare in {"cracks": of_cracks, "card": of_card, "clothes": of_clothes}.items():
        held = []
        for rng in map(np.random.default_rng, range(int(seeds))):
            with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as folder:
                os.environ["FSL_DESKTOP_DATA"] = data
                truth, classes = prepare(Path(folder), rng)
                steps, right = run(Path(folder), truth, examples_of(truth, classes, rng))
            held += [low <= share <= high for low, high, share, _ in steps]
            shown = "; ".join("{3}: {2:.0f} in {0:.0f}-{1:.0f}".format(*each) for each in steps)
            print(f"  {shown}; ends at {right:.0f}", flush=True)
        print(f"{job}: the range held the truth at {np.mean(held):.0%} of {len(held)} steps")


if __name__ == "__main__":
    main(*sys.argv[1:])

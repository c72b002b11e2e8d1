"""One label an image, or several: all that follows from that choice."""

from collections.abc import Set

from fsl_desktop.abilities import EVERY_FEATURE, Abilities, Feature


class LabelPolicy:
    allows_several: bool
    features: Set[Feature]  # that it brings into a project
    abilities: Abilities


class _OneLabel(LabelPolicy):
    allows_several, features = False, frozenset()
    abilities = Abilities("One label an image", EVERY_FEATURE)


class _SeveralLabels(LabelPolicy):
    allows_several, features = True, frozenset({Feature.SEVERAL_LABELS})
    abilities = Abilities("The classifier for several labels", features)


ONE_LABEL, SEVERAL_LABELS = _OneLabel(), _SeveralLabels()


def label_policy(allows_several: bool) -> LabelPolicy:
    return SEVERAL_LABELS if allows_several else ONE_LABEL

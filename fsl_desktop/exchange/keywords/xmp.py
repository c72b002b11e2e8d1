"""The keywords in an XMP packet, and adding labels to them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pikepdf.models.metadata import XmpDocument

from fsl_desktop.project.records import Status

Steps = tuple[str, ...]  # a keyword, after those that it lies under

for _prefix, _address in {
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "fsl": "urn:fsl-desktop:keywords:1/",
}.items():
    XmpDocument.register_xml_namespace(_address, _prefix)

WHOLE_PATH = " > "  # in a label, where the last step would not tell it from another
_FLAT, _USUAL_TREE = "dc:subject", "lr:hierarchicalSubject"
# With the sign that parts their steps. A catalogue that finds its own reads no other list.
_TREES = {
    _USUAL_TREE: "|",
    "digiKam:TagsList": "/",
    "MicrosoftPhoto:LastKeywordXMP": "/",
    "mediapro:CatalogSets": "|",
}
# Which entries an export added and who gave them, so that the next can take back only those.
_ADDED, _STATUS = "fsl:Added", "fsl:Status"
_INTERNAL = ("darktable", "_Digikam_Internal_Tags_")  # the catalogues' own notes


class Keywords(NamedTuple):
    paths: frozenset[Steps] = frozenset()  # none is a part of another
    guessed: frozenset[str] = frozenset()  # the paths that a model gave, parted by bars

    @classmethod
    def of(cls, flat: Iterable[str], trees: Iterable[Steps] = ()) -> "Keywords":
        """Catalogues repeat each step of a path in the flat list."""
        paths = set(trees)
        steps = {step for path in paths for step in (*path, "|".join(path), "/".join(path))}
        paths |= {(name,) for name in flat if not steps.issuperset(name.split(WHOLE_PATH))}
        above = {path[:end] for path in paths for end in range(1, len(path))}
        return cls(frozenset(e for e in paths - above if e[0].split("|")[0] not in _INTERNAL))

    @property
    def by_person(self) -> frozenset[Steps]:
        return frozenset(path for path in self.paths if "|".join(path) not in self.guessed)


def keywords_in(packet: bytes) -> Keywords:
    """Raises ValueError if it is not XMP, as `with_labels` does."""
    xmp = _parsed(packet)
    trees = (split(each, sign) for name, sign in _TREES.items() for each in _listed(xmp, name))
    found = Keywords.of(_listed(xmp, _FLAT), filter(None, trees))
    is_guess = xmp.get(_STATUS) != Status.CONFIRMED
    return found._replace(guessed=frozenset(_listed(xmp, _ADDED) * is_guess))


def with_labels(
    packet: bytes, kept: Keywords, labels: Sequence[str], parent: Steps, status: Status
) -> bytes:
    """All else stays. `kept` are the picture's keywords from elsewhere, which this would hide."""
    xmp = _parsed(packet)
    earlier = set(_listed(xmp, _ADDED))
    trees = {
        name: [each for each in _listed(xmp, name) if "|".join(split(each, sign)) not in earlier]
        for name, sign in _TREES.items()
        if name in xmp
    }
    held = {split(each, _TREES[name]) for name, entries in trees.items() for each in entries}
    steps = {step for path in held for step in path}
    flat = [each for each in _listed(xmp, _FLAT) if each not in earlier - steps]
    brought = sorted(kept.by_person)
    flat += [path[-1] for path in brought]
    theirs = Keywords.of(flat, filter(None, [*held, *brought])).paths
    own = {name: path for path in theirs for name in labels if _is_label(path, name, parent)}
    new = [(*parent, *e.split(WHOLE_PATH)) if parent else (e,) for e in labels if e not in own]
    names = [own[name][-1] if name in own else name for name in labels]
    xmp[_FLAT] = [*dict.fromkeys([*flat, *names])]
    if any(len(path) > 1 for path in (*brought, *new)):
        trees.setdefault(_USUAL_TREE, [])
    for name, entries in trees.items():
        sign = _TREES[name]
        entries += [sign.join(path) for path in (*brought, *new) if sign not in "".join(path)]
        is_ordered = name == "digiKam:TagsList"
        xmp[name] = [*dict.fromkeys(entries)] if is_ordered else set(entries)
    added = [*(e for e in labels if e not in own and e not in flat), *map("|".join, new)]
    xmp[_ADDED], xmp[_STATUS] = [*dict.fromkeys(added)], str(status)
    return xmp.to_bytes(xpacket=False)


def _is_label(path: Steps, name: str, parent: Steps) -> bool:
    steps = tuple(name.split(WHOLE_PATH))
    above = {step.casefold() for step in path[: -len(steps)]}
    is_placed = not above or above.issuperset(step.casefold() for step in parent)
    return path == (name,) or (path[-len(steps) :] == steps and is_placed)


def split(text: str, sign: str = "|") -> Steps:
    return tuple(filter(None, map(str.strip, text.split(sign))))


def _parsed(packet: bytes) -> XmpDocument:
    try:
        return XmpDocument(packet.rstrip(b"\0"), overwrite_invalid_xml=False)
    except SyntaxError as error:
        raise ValueError(error.msg) from error


def _listed(xmp: XmpDocument, name: str) -> list[str]:
    value = xmp.get(name, [])
    texts = [value] if isinstance(value, str) else value
    found = [each.strip() for each in texts if each and each.strip()]
    return sorted(found) if isinstance(value, set) else found

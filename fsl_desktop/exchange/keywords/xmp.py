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

_FLAT, _USUAL_TREE = "dc:subject", "lr:hierarchicalSubject"
# With the sign that parts their steps. A catalogue that finds its own reads no other list.
_TREES = {
    _USUAL_TREE: "|",
    "digiKam:TagsList": "/",
    "MicrosoftPhoto:LastKeywordXMP": "/",
    "mediapro:CatalogSets": "|",
}
# Which keywords an export added and who gave them, so that the next can take back only those.
_ADDED, _STATUS = "fsl:Added", "fsl:Status"
_INTERNAL = ("darktable", "_Digikam_Internal_Tags_")  # the catalogues' own notes


class Keywords(NamedTuple):
    paths: frozenset[Steps] = frozenset()  # none is a part of another
    guessed: frozenset[str] = frozenset()  # the names that a model gave

    @classmethod
    def of(cls, flat: Iterable[str], trees: Iterable[Steps] = ()) -> "Keywords":
        """Catalogues repeat each step of a path in the flat list."""
        paths = set(trees)
        steps = {step for path in paths for step in (*path, "|".join(path), "/".join(path))}
        paths |= {(name,) for name in flat if name not in steps}
        above = {path[:end] for path in paths for end in range(1, len(path))}
        return cls(frozenset(e for e in paths - above if e[0].split("|")[0] not in _INTERNAL))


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
    earlier = {*_listed(xmp, _ADDED), *kept.guessed}
    flat = [each for each in _listed(xmp, _FLAT) if each not in earlier]
    brought = sorted(path for path in kept.paths if path[-1] not in earlier)
    own = {path[-1] for path in keywords_in(packet).paths | kept.paths} - earlier
    added = [name for name in labels if name not in own]
    paths = [*brought, *((*parent, name) for name in added)]
    xmp[_FLAT] = [*dict.fromkeys([*flat, *(path[-1] for path in brought), *labels])]
    for name, sign in _TREES.items():
        if name in xmp or (name == _USUAL_TREE and any(len(path) > 1 for path in paths)):
            old = (each for each in _listed(xmp, name) if each.split(sign)[-1] not in earlier)
            new = (sign.join(path) for path in paths if sign not in "".join(path))
            entries = [*dict.fromkeys([*old, *new])]
            xmp[name] = entries if name == "digiKam:TagsList" else set(entries)  # Seq, or Bag
    xmp[_ADDED], xmp[_STATUS] = added, str(status)
    return xmp.to_bytes(xpacket=False)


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

"""The methods by name, known without importing torch."""

from dataclasses import dataclass

from fsl_desktop.abilities import EVERY_FEATURE, Abilities, Feature
from fsl_desktop.errors import FslError

DEFAULT = "adaptive"
_ANY = 10**9


@dataclass(frozen=True)
class MethodSpec:
    name: str
    title: str
    module: str = ""  # "file:Class" under `neural`; empty for the default, which needs no torch
    has_weights: bool = False
    most_examples: int = _ANY
    most_classes: int = _ANY
    works_with: frozenset[Feature] = frozenset()

    @property
    def limits(self) -> str:
        most = {"examples": self.most_examples, "classes": self.most_classes}
        parts = [f"{count:,} {what}" for what, count in most.items() if count < _ANY]
        return f"At most {' and '.join(parts)}." if parts else "Any number of examples and classes."

    @property
    def abilities(self) -> Abilities:
        title = f"The method “{self.name}”"
        return Abilities(title, self.works_with, instead="choose the default method")

    def limits_passed(self, examples: int, classes: int) -> list[str]:
        limits = (examples, self.most_examples, "examples"), (classes, self.most_classes, "classes")
        return [
            f"The method “{self.name}” takes at most {most:,} {what}, and there are {count:,}."
            for count, most, what in limits
            if count > most
        ]


METHODS = {
    each.name: each
    for each in (
        MethodSpec(DEFAULT, "Adaptive prototypes", works_with=EVERY_FEATURE),
        MethodSpec("prototypical", "Prototypical network", "prototypical:Prototypical"),
        MethodSpec(
            "prototypical-cosine", "Prototypical, cosine", "prototypical:PrototypicalCosine"
        ),
        MethodSpec("matching", "Matching network", "matching:Matching", most_examples=5000),
        MethodSpec("matching-fce", "Matching, full context", "matching_fce:MatchingFce", True, 500),
        MethodSpec("siamese", "Siamese network", "siamese:Siamese", True, 1000),
        MethodSpec("relation", "Relation network", "relation:Relation", True, most_classes=200),
        MethodSpec("nearest", "Nearest neighbour", "nearest:Nearest", most_examples=5000),
        MethodSpec("protomaml", "Proto-MAML", "protomaml:ProtoMaml", True),
        MethodSpec("blackbox", "Black-box sequence model", "blackbox:BlackBox", True, 500, 32),
    )
}


def entry(name: str) -> MethodSpec:
    if name not in METHODS:
        raise FslError(f"Unknown method “{name}”. Choose from {', '.join(METHODS)}.")
    return METHODS[name]

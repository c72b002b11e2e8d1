"""The export formats by name, known without importing their writers."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from fsl_desktop.abilities import EVERY_FEATURE, Abilities, Feature
from fsl_desktop.project.records import Status

# Lies beside class folders, with the names that a folder cannot have, and each copy's origin.
CLASS_RECORD = "fsl-desktop.json"
PACKAGE_DESCRIPTOR = "datapackage.json"

BOX_SOURCES = "a table, COCO's or MegaDetector's JSON, or a folder of YOLO or Pascal VOC files"

DECIDED = (Status.CONFIRMED, Status.ACCEPTED)
LABELLED = (*DECIDED, Status.PREDICTED)
EXPORTABLE = tuple(status for status in Status if status is not Status.WAITING)
_ANSWERED = (*LABELLED, Status.UNKNOWN, Status.NONE)
_OF_OBJECTS = (Status.CONFIRMED, Status.PREDICTED)
_ONE_CLASS_AN_IMAGE = EVERY_FEATURE - {Feature.SEVERAL_LABELS}


class _Flag(NamedTuple):
    flag: str
    does: str


class Option(_Flag, Enum):
    """What only some formats can be asked for."""

    DETAILS = ("details", "adds columns to a table")
    HEAT_MAP = ("heat-map", "adds an output to the model")
    SPLIT = ("split", "parts a data set")
    EVENTS = ("independent", "joins records into events")
    DEPLOYMENTS = ("deployments", "says where and when cameras stood")


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    about: str
    statuses: tuple[Status, ...] = ()  # those that go out unless a person chooses others
    module: str = ""  # of `writers`, for a folder of copies. It has `write(entries, copier)`.
    suffix: str = ""  # for one that is a file
    options: tuple[Option, ...] = ()
    works_with: frozenset[Feature] = EVERY_FEATURE
    is_data_set: bool = False  # it holds every example, as a picture that any tool can read
    always_splits: bool = False
    needs_place: bool = True

    @property
    def abilities(self) -> Abilities:
        return Abilities(f"The format “{self.title}”", self.works_with, instead="choose another")

    @property
    def possible(self) -> tuple[Status, ...]:
        return self.statuses


@dataclass(frozen=True)
class DataSet(Format):
    options: tuple[Option, ...] = (Option.SPLIT,)
    is_data_set: bool = True

    @property
    def possible(self) -> tuple[Status, ...]:
        """It has no place for an image without a class."""
        return LABELLED


@dataclass(frozen=True)
class KeywordFormat(Format):
    statuses: tuple[Status, ...] = DECIDED
    copies_pictures: bool = False

    @property
    def possible(self) -> tuple[Status, ...]:
        return LABELLED


@dataclass(frozen=True)
class TrapFormat(Format):
    """For camera traps. It has the labels of whole pictures and the counts of objects alike."""

    options: tuple[Option, ...] = (Option.EVENTS, Option.DEPLOYMENTS)
    needs_deployments: bool = False


@dataclass(frozen=True)
class ModelFormat(Format):
    """It holds no images. One that is a folder has a script and a page too."""

    is_for_opencv: bool = False


FORMATS = {
    each.name: each
    for each in (
        Format(
            "sorted",
            "Sorted folders",
            "A folder for each class, with copies of your files just as they are.",
            _ANSWERED,
            "sorted_folders",
        ),
        Format(
            "csv",
            "CSV table",
            "A row for each image. Nothing is copied.",
            EXPORTABLE,
            suffix="csv",
            options=(Option.DETAILS, Option.SPLIT),
        ),
        Format(
            "changes",
            "Changes since the import (CSV)",
            "A row for each imported label that has been changed or removed, with what it was.",
            EXPORTABLE,
            suffix="csv",
        ),
        KeywordFormat(
            "xmp",
            "Keywords in a new folder (XMP)",
            "A sidecar for each picture, with its labels alone, in a tree like your folder's.",
        ),
        KeywordFormat(
            "xmp-beside",
            "Keywords beside the pictures (XMP)",
            "Writes into your own folders, for digiKam or darktable. A sidecar that is there keeps "
            "all that it holds, and no picture is changed.",
            needs_place=False,
        ),
        KeywordFormat(
            "xmp-copies",
            "Copies with the keywords inside",
            "For Lightroom and others that ignore a JPEG's sidecar. The pixels are not touched.",
            copies_pictures=True,
        ),
        TrapFormat(
            "camtrap-dp",
            "Camera traps (Camtrap DP)",
            "The standard's tables of deployments, media and observations. Nothing is copied.",
            _ANSWERED,
            needs_deployments=True,
        ),
        TrapFormat(
            "camtrapr",
            "Camera traps (camtrapR)",
            "A record table, with a row for each record or independent event.",
            LABELLED,
            suffix="csv",
        ),
        DataSet(
            "folders",
            "Training set (class folders)",
            "A folder of JPEG or PNG copies for each class, as PyTorch and Keras read them.",
            DECIDED,
            "class_folders",
            works_with=_ONE_CLASS_AN_IMAGE,
        ),
        DataSet(
            "ultralytics",
            "Ultralytics (YOLO)",
            "Copies in class folders, under train and val.",
            DECIDED,
            "class_folders",
            always_splits=True,
            works_with=_ONE_CLASS_AN_IMAGE,
        ),
        DataSet(
            "huggingface",
            "Hugging Face",
            "Copies and metadata.jsonl, for the imagefolder loader.",
            DECIDED,
            "huggingface",
        ),
        DataSet(
            "fiftyone",
            "FiftyOne",
            "Copies and labels.json, with each label's status and confidence.",
            LABELLED,
            "fiftyone",
        ),
        DataSet(
            "label-studio",
            "Label Studio",
            "Copies, tasks.json and config.xml. Only confirmed labels are annotations.",
            LABELLED,
            "label_studio",
        ),
        ModelFormat(
            "model",
            "The model, with a script",
            "A folder for a colleague: the model, a script that runs it on a folder or a camera, "
            "and a page on what it was taught and how well it does.",
        ),
        ModelFormat(
            "model-opencv",
            "The model, for OpenCV",
            "The same folder, with a larger model that takes one size of picture and that OpenCV 4 "
            "can load.",
            is_for_opencv=True,
        ),
        ModelFormat(
            "onnx",
            "The model alone (ONNX)",
            "One file that answers for a picture as this project does, with onnxruntime alone.",
            suffix="onnx",
            options=(Option.HEAT_MAP,),
        ),
    )
}


@dataclass(frozen=True)
class ObjectFormat(Format):
    """Its statuses are those of objects. Its module has `write(pictures, classes, copier)`."""

    wants_whole_pictures: bool = False  # since a detector would learn an unboxed object as none
    holds_clips: bool = False

    @property
    def possible(self) -> tuple[Status, ...]:
        return tuple(dict.fromkeys((*_OF_OBJECTS, *self.statuses)))


OBJECT_FORMATS = {
    each.name: each
    for each in (
        ObjectFormat(
            "counts",
            "Counts (CSV)",
            "A row for each picture and class, with how many objects it has.",
            _OF_OBJECTS,
            suffix="csv",
            holds_clips=True,
        ),
        ObjectFormat(
            "objects",
            "Objects (CSV)",
            "A row for each object, with its class and its box.",
            (*_OF_OBJECTS, Status.UNKNOWN),
            suffix="csv",
        ),
        ObjectFormat(
            "crops",
            "Crops",
            "Each object cut out, in a folder for its class.",
            _OF_OBJECTS,
            "crops",
            options=(Option.SPLIT,),
            is_data_set=True,
        ),
        ObjectFormat(
            "coco",
            "Boxes (COCO)",
            "Copies and annotations.json. With confirmed boxes alone, only complete pictures.",
            (Status.CONFIRMED,),
            "coco",
            options=(Option.SPLIT,),
            is_data_set=True,
            wants_whole_pictures=True,
        ),
        ObjectFormat(
            "yolo-boxes",
            "Boxes (YOLO)",
            "Copies in train and val. With confirmed boxes alone, only complete pictures.",
            (Status.CONFIRMED,),
            "yolo_boxes",
            options=(Option.SPLIT,),
            is_data_set=True,
            always_splits=True,
            wants_whole_pictures=True,
        ),
    )
}
EVERY_FORMAT: dict[str, Format] = {**FORMATS, **OBJECT_FORMATS}

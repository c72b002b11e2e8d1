"""Reading the boxes of a COCO file."""

from typing import Any

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers.boxes.named import NamedBox, NamedPicture, from_corner, numbers


def read(content: dict[str, Any], problems: list[str]) -> list[NamedPicture]:
    names = {str(each["id"]): str(each["name"]) for each in content["categories"]}
    pictures, crowds = {}, 0
    for image in content["images"]:
        stated = [image.get("width"), image.get("height")]
        size = tuple(numbers(stated, f"Image {image['id']}", 2)) if all(stated) else ()
        pictures[str(image["id"])] = NamedPicture([str(image["file_name"])], [], size=size)
    if len(pictures) < len(content["images"]):
        raise FslError("Two of its images have one id.")
    for number, each in enumerate(content["annotations"], 1):
        place = f"Annotation {each.get('id', number)}"
        crowds += (is_crowd := each.get("iscrowd") in (1, "1"))
        if is_crowd or not each.get("bbox"):
            continue
        picture, name = pictures.get(str(each["image_id"])), names.get(str(each["category_id"]))
        if picture is None or name is None:
            raise FslError(f"{place} names an image or a category that the file does not list.")
        score = None if each.get("score") is None else numbers([each["score"]], place, 1)[0]
        picture.boxes.append(
            NamedBox(place, name, from_corner(*numbers(each["bbox"], place)), score)
        )
    if crowds:
        problems.append(f"Boxes around a whole crowd were left out: {crowds:,}.")
    return [*pictures.values()]

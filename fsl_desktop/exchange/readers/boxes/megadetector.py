"""Reading the output of MegaDetector, which AddaxAI and Timelapse use too."""

from typing import Any

from fsl_desktop.exchange.readers.boxes.named import NamedBox, NamedPicture, from_corner, numbers


def read(content: dict[str, Any], problems: list[str]) -> list[NamedPicture]:
    pictures, failed = [], 0
    for image in content["images"]:
        if image.get("failure") or image.get("detections") is None:
            failed += 1
            continue
        boxes, place = [], f"The entry for {image['file']}"
        for each in image["detections"]:
            edges, [score] = numbers(each["bbox"], place), numbers([each["conf"]], place, 1)
            boxes.append(NamedBox(place, "", from_corner(*edges), score))
        pictures.append(NamedPicture([str(image["file"])], boxes, "", True, is_detected=True))
    if failed:
        problems.append(f"Images that the detector could not read were left out: {failed:,}.")
    return pictures

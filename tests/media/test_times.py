import io
import struct

import pytest
from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD, Base

from fsl_desktop.media.decode import decode
from fsl_desktop.media.portable import portable
from fsl_desktop.media.tones import NO_TONES

TAKEN = "2024-05-06T21:14:07"
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
    'syntax-ns#"><rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:xap="http://ns'
    '.adobe.com/xap/1.0/" xmlns:ps="http://ns.adobe.com/photoshop/1.0/" {}</rdf:Description>'
    "</rdf:RDF></x:xmpmeta>"
)


def saved(kind, note=None, original=None, **options):
    """An editor has put the time of its own work in each."""
    exif = Image.Exif()
    exif[Base.DateTime] = "2025:01:20 09:30:00"
    for tag, value in ((Base.MakerNote, note), (Base.DateTimeOriginal, original)):
        if value:
            exif.get_ifd(IFD.Exif)[tag] = value
    Image.new("RGB", (16, 16), "red").save(file := io.BytesIO(), kind, exif=exif, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "note",
    [
        b"\x01\xf1".ljust(22) + struct.pack("<6H", 7, 14, 21, 5, 6, 2024),
        b"\x01\xf1".ljust(22) + struct.pack(">6H", 7, 14, 21, 5, 6, 2024),
        b"RECONYXH2\0".ljust(62) + struct.pack("<6H", 7, 14, 21, 6, 5, 2024),
        b"RECONYXUF\0".ljust(59) + struct.pack("<5BH", 7, 14, 21, 6, 5, 2024) + bytes(9),
    ],
    ids=["HyperFire", "big-endian", "HyperFire 2", "UltraFire"],
)
def test_the_time_in_a_maker_note(note):
    assert decode(saved("JPEG", note)).taken == TAKEN
    assert decode(saved("JPEG", note, "2023:01:02 03:04:05")).taken == "2023-01-02T03:04:05"
    assert decode(saved("JPEG", note[:25])).taken == "2025-01-20T09:30:00"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(
    "body",
    [
        f'xap:CreateDate="2025-01-01T00:00:00" exif:DateTimeOriginal="{TAKEN}.25+02:00">',
        f"><ps:DateCreated>{TAKEN}</ps:DateCreated>",
        f'ps:DateCreated="2024-05-06" xap:CreateDate="{TAKEN}Z">',
    ],
)
def test_the_time_in_xmp_and_in_an_exported_copy(kind, body):
    xmp = XMP.format(body).encode()
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", xmp.decode(), zip=True)
    if kind == "TIFF":
        Image.new("RGB", (16, 16)).save(file := io.BytesIO(), kind, tiffinfo={700: xmp})
    data = file.getvalue() if kind == "TIFF" else saved(kind, xmp=xmp, pnginfo=text)
    assert decode(data).taken == TAKEN
    assert decode(portable(data, NO_TONES, "")[0]).taken == TAKEN


def test_exif_that_an_editor_put_in_a_png_as_text():
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = "2024:05:06 21:14:07"
    digits, text = exif.tobytes(), PngImagePlugin.PngInfo()
    text.add_text("Raw profile type exif", f"\nexif\n {len(digits)}\n{digits.hex()}\n", zip=True)
    Image.new("RGB", (16, 16)).save(file := io.BytesIO(), "PNG", pnginfo=text)
    assert decode(file.getvalue()).taken == TAKEN


def test_a_real_trail_cameras_time(shared):
    path = shared("formats") / "camera" / "Reconyx_HC500_Hyperfire.jpg"
    assert decode(path).taken == "2020-03-16T10:00:00"

import os
import struct
import zlib

import numpy as np
import pytest
from conftest import encoded
from PIL import Image

from fsl_desktop.errors import FslError, UnreadableImage
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.media.content import content_hash
from fsl_desktop.media.decode import decode
from fsl_desktop.media.find import Skipped, images_under, scan
from fsl_desktop.media.framing import WHOLE, Region, frame


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"x")


def test_scan_lists_images_in_natural_order_and_passes_over_clutter(tmp_path):
    touch(tmp_path, "a10.JPG", "a9.png", "참나무/b.HEIC", "notes.txt", "._a9.png", "Thumbs.db")
    touch(tmp_path, "__MACOSX/c.jpg", "@eaDir/c.jpg", ".git/c.jpg")
    found = list(scan(tmp_path, skipped := Skipped()))
    assert [file.path for file in found] == ["a9.png", "a10.JPG", "참나무/b.HEIC"]
    assert skipped.passed_over == {".txt": 1}
    assert list(class_folders(tmp_path)) == ["참나무"]


@pytest.mark.skipif(os.name == "nt", reason="links need privileges on Windows")
def test_links_neither_loop_nor_list_a_folder_twice(tmp_path):
    touch(tmp_path, "real/a.jpg")
    (tmp_path / "real" / "up").symlink_to(tmp_path)
    (tmp_path / "alias").symlink_to(tmp_path / "real")
    (tmp_path / "self").symlink_to(tmp_path / "self")
    assert [file.path for file in scan(tmp_path)] == ["real/a.jpg"]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FslError, match="nowhere does not exist"):
        images_under(tmp_path / "nowhere")


def test_exif_gives_orientation_and_time():
    image, exif = Image.new("RGB", (40, 20), "black"), Image.Exif()
    image.paste("white", (0, 0, 20, 20))
    exif[274] = 6
    exif.get_ifd(0x8769)[36867] = "2021:03:04 05:06:07"
    picture = decode(encoded(image, "JPEG", exif=exif))
    assert picture.image.size == (20, 40)
    assert picture.image.getpixel((10, 5))[0] > 240
    assert picture.taken == "2021-03-04T05:06:07"


def test_transparency_is_white_and_deep_levels_are_stretched():
    assert decode(encoded(Image.new("RGBA", (4, 4)))).image.getpixel((0, 0)) == (255, 255, 255)
    for levels in (np.array([[0, 2048, 4095]], np.uint16), np.array([[0, 0.5, 1]], np.float32)):
        grey = np.asarray(decode(encoded(Image.fromarray(levels), "TIFF")).image)[0, :, 0]
        assert grey.tolist() == [0, 128, 255]


def test_large_jpegs_are_decoded_small_but_not_too_small():
    assert decode(encoded(Image.new("RGB", (4000, 3000)), "JPEG"), 400).image.size == (1000, 750)


def test_bad_files_give_their_cause(leaves, tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 13_000, 8, 2, 0, 0, 0)
    huge = b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header))
    for data, cause in (
        (leaves["Oak"][0].read_bytes()[:2000], "truncated"),
        (b"", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "not an image"),
        (huge + b"\0\0\0\0IDAT", "250 megapixels"),
    ):
        with pytest.raises(UnreadableImage, match=cause):
            decode(data)
    with pytest.raises(UnreadableImage, match="not a file"):
        content_hash(tmp_path)


def test_framing_keeps_the_edges_and_a_region_drops_them():
    image = Image.new("RGB", (300, 100))
    image.paste("white", (280, 0, 300, 100))
    assert frame(image, 28)[:, -1].min() > 200
    assert frame(image, 28, Region(0, 0, 0.8, 1)).max() == 0
    assert Region.parse(str(Region(0.1, 0, 1, 0.9))) == Region(0.1, 0, 1, 0.9)


def test_a_new_folder_takes_the_region_that_all_share(tmp_path):
    banner, other = Region(0, 0, 1, 0.9), Region(0, 0.1, 1, 1)
    assert Region.for_path(tmp_path / "new", {tmp_path / "a": banner}) == banner
    regions = {tmp_path / "a": banner, tmp_path / "b": other}
    assert Region.for_path(tmp_path / "b" / "x.jpg", regions) == other
    assert Region.for_path(tmp_path / "new", regions) == WHOLE


def test_every_format_sample_is_read_and_upright(shared):
    root = shared("formats")
    assert len(paths := images_under(root)) > 200
    assert {decode(path, 154).image.mode for path in paths} == {"RGB"}
    turned = [frame(decode(p).image, 16).astype(int) for p in images_under(root / "orientation")]
    assert max(np.abs(each - turned[0]).mean() for each in turned) < 5


@pytest.mark.parametrize("shape", [(400, 300), (300, 400)])
def test_the_full_look_keeps_the_middles_shape_and_the_edges(shape):
    image = Image.new("RGB", shape)
    left, top = shape[0] // 2 - 90, shape[1] // 2 - 90
    image.paste("white", (left, top, left + 180, top + 180))
    image.paste("red", (0, 0, 8, 8))
    pixels = frame(image, 224, keeps_shape=True)
    square = pixels[..., 1] > 127
    assert square.any(0).sum() == square.any(1).sum() == 134
    assert pixels[0, 0, 0] > 200

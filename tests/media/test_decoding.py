"""Files as cameras, microscopes and photo managers really write them."""

import io
import struct
import threading
import time

import cv2
import numpy as np
import pytest
import tifffile
from conftest import encoded
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media import drawn
from fsl_desktop.media.decode import decode, measure, tones_for
from fsl_desktop.media.decoders.budget import Budget
from fsl_desktop.media.decoders.times import first_time
from fsl_desktop.media.find import Skipped, main_file, scan
from fsl_desktop.media.portable import portable
from fsl_desktop.media.signature import distance, is_blank, signature
from fsl_desktop.media.tones import NO_TONES, Tones

LEAF = drawn.leaf("Maple", np.random.default_rng(0)).crop((0, 30, 256, 222))
RGB = np.asarray(LEAF)
GREY = np.asarray(LEAF.convert("L"))


def tiff(values, **options):
    tifffile.imwrite(buffer := io.BytesIO(), values, **options)
    return buffer.getvalue()


def pixels(data, **options):
    return np.asarray(decode(data, **options).image).astype(int)


def likeness(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


@pytest.mark.parametrize("kind", ["u1", "u2", "u4", "i2", "i4", "f2", "f4", "f8", "c8"])
@pytest.mark.parametrize(
    "options",
    [{}, {"byteorder": ">", "bigtiff": True}, {"tile": (32, 32), "compression": "lzw"}],
)
def test_a_tiff_of_any_sample_type_and_layout_shows_its_picture(kind, options):
    assert likeness(pixels(tiff(GREY.astype(kind), **options))[..., 0], GREY) > 0.99
    planes = np.moveaxis(RGB, 2, 0).astype(kind)
    colour = tiff(planes, photometric="rgb", planarconfig="separate", **options)
    assert likeness(pixels(colour), RGB) > 0.99


def test_tiffs_in_other_colour_models_keep_their_colours():
    for mode in ("CMYK", "P", "YCbCr", "RGB"):
        assert likeness(pixels(encoded(LEAF.convert(mode), "TIFF")), RGB) > 0.9
    assert likeness(pixels(encoded(LEAF, "TIFF", compression="jpeg")), RGB) > 0.99
    assert likeness(pixels(tiff(GREY, photometric="miniswhite"))[..., 0], GREY) < -0.99
    fax = encoded(Image.fromarray(GREY > 128), "TIFF", compression="group4")
    assert np.array_equal(pixels(fax)[..., 0] == 255, GREY > 128)


def test_channels_are_combined_or_chosen():
    channels = np.stack([GREY[::-1], GREY]).astype(np.uint16)
    stack = np.stack([0 * channels, channels, 0 * channels])
    for data in (
        tiff(channels, imagej=True, metadata={"axes": "CYX"}),
        tiff(stack, imagej=True, metadata={"axes": "ZCYX"}),
        tiff(stack, ome=True, metadata={"axes": "ZCYX"}),
        tiff(np.moveaxis(channels, 0, 2), photometric="minisblack", planarconfig="contig"),
    ):
        both = pixels(data)
        assert min(likeness(both[..., n], channels[n]) for n in (0, 1)) > 0.99
        assert likeness(pixels(data, tones=Tones(channels=(2,)))[..., 0], GREY) > 0.99
        with pytest.raises(UnreadableImage, match="no channel 3, only 2"):
            decode(data, tones=Tones(channels=(3,)))
    bands = np.zeros((13, *GREY.shape), np.uint16)
    bands[11] = GREY
    for values in (bands, np.moveaxis(bands, 0, 2)):
        assert likeness(pixels(tiff(values))[..., 2], GREY) > 0.99


def test_near_infrared_that_is_tagged_as_alpha_hides_nothing():
    infrared = np.dstack([RGB, GREY // 8])
    assert np.array_equal(
        pixels(tiff(infrared, photometric="rgb", extrasamples=["unassalpha"])), RGB
    )
    masked = np.dstack([RGB, 255 * (GREY < 128)]).astype(np.uint8)
    assert (pixels(tiff(masked, photometric="rgb", extrasamples=["unassalpha"]))[0, 0] == 255).all()


@pytest.mark.parametrize(
    ("kind", "value", "where"),
    [
        ("u2", 65535, np.s_[::17, ::23]),
        ("u2", 65535, np.s_[:, 40]),
        ("u2", 0, np.s_[:, :30]),
        ("i2", -9999, np.s_[:, :30]),
        ("f4", -3.4e38, np.s_[:, :30]),
        ("f4", np.nan, np.s_[:, :30]),
    ],
)
def test_outliers_and_missing_data_do_not_flatten_a_deep_picture(kind, value, where):
    values = GREY.astype(kind) + 3000
    clean = pixels(tiff(values))
    values[where] = value
    assert np.median(np.abs(pixels(tiff(values)) - clean)) <= 6


@pytest.mark.parametrize("suffix", [".tif", ".png", ".ppm", ".jp2"])
def test_deep_pictures_share_a_range_so_that_brightness_counts(suffix, tmp_path):
    paths = [tmp_path / f"{level}{suffix}" for level in (300, 900, 1500)]
    for path in paths:
        cv2.imwrite(str(path), RGB[..., ::-1].astype(np.uint16) * 2 + int(path.stem))
    shown = [pixels(path, tones=tones_for(paths)) for path in paths]
    assert min(likeness(each, RGB) for each in shown) > 0.98
    assert shown[0].mean() + 70 < shown[1].mean() < shown[2].mean() - 70
    copy, _ = portable(paths[0].read_bytes(), tones_for(paths), paths[0].name)
    assert np.array_equal(pixels(copy), shown[0])


def test_one_saturated_frame_does_not_flatten_the_rest(tmp_path):
    for number in range(12):
        tifffile.imwrite(tmp_path / f"{number}.tif", GREY.astype("u2") * (2 if number else 250))
    assert pixels(tmp_path / "1.tif", tones=tones_for(list(tmp_path.iterdir()))).std() > 40
    LEAF.save(tmp_path / "plain.png")
    assert measure(tmp_path / "plain.png") is None


def exif_with_a_text_for_a_number():
    entries = [
        (274, 3, 1, struct.pack("<HH", 6, 0)),
        (282, 2, 3, b"72\0\0"),
        (296, 3, 1, b"\2\0\0\0"),
    ]
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0\3\0" + table + bytes(4)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
def test_bad_metadata_never_refuses_whole_pixels(kind):
    tags = Image.Exif()
    tags[270] = "a description"
    data = encoded(LEAF, kind, exif=tags.tobytes())
    broken = data.replace(b"MM\0*", b"junk")
    assert broken != data
    assert np.array_equal(pixels(broken), pixels(data))
    assert np.abs(pixels(portable(broken, NO_TONES, "")[0]) - pixels(data)).mean() < 2


def test_a_readable_orientation_counts_beside_a_bad_tag():
    for kind in ("JPEG", "PNG", "WEBP"):
        data = encoded(LEAF, kind, exif=exif_with_a_text_for_a_number())
        assert decode(data).image.size == LEAF.size[::-1]
        assert decode(portable(data, NO_TONES, "")[0]).image.size == LEAF.size[::-1]


def test_large_metadata_is_passed_over():
    text = PngImagePlugin.PngInfo()
    text.add_text("history", "x" * 80_000_000, zip=True)
    assert np.array_equal(
        pixels(encoded(LEAF, "PNG", pnginfo=text, icc_profile=bytes(3_000_000))), RGB
    )
    assert np.array_equal(pixels(tiff(RGB, description="ImageJ=1\nimages=x", metadata=None)), RGB)


@pytest.mark.parametrize(
    ("written", "time"),
    [
        ("2018-01-20T11:46:00+01:00", "2018-01-20T11:46:00"),
        (b"2018/1/20 11:46\0", "2018-01-20T11:46:00"),
        ("2018:01:20 24:05:00", "2018-01-20T00:05:00"),
        ("2018: 1:20  1: 6: 7", "2018-01-20T01:06:07"),
        ("2018:01:20 01:46:00 PM", "2018-01-20T13:46:00"),
        ("0000:00:00 00:00:00", ""),
        ("    :  :     :  :  ", ""),
    ],
)
def test_odd_spellings_of_the_time(written, time):
    assert first_time(None, written) == time


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_but_not_much_of_its_picture(options):
    data = encoded(LEAF, "JPEG", quality=90, **options)
    for whole in (data[:-2], data[:-20], data[:-2] + b"trailer", data + bytes(999)):
        assert np.abs(pixels(whole) - pixels(data)).mean() < 3
        Image.open(io.BytesIO(portable(whole, NO_TONES, "")[0])).load()
    third = data[: len(data) // 3]
    halved_marker = data[: data.index(b"\xff\0", len(third) // 2 + 500) + 1] + b"\xff\xd9"
    for cut in (third, halved_marker, third + b"\xff\xd9", third.ljust(len(data), b"\0")):
        for least in (None, 32):
            with pytest.raises(UnreadableImage, match="missing"):
                decode(cut, least)


def test_a_jpeg_that_is_truly_grey_below_is_read():
    padded = Image.new("RGB", (256, 400), (128, 128, 128))
    padded.paste(LEAF)
    assert decode(encoded(padded, "JPEG")).image.size == padded.size


@pytest.mark.parametrize("ink", ["white", "black", "yellow"])
def test_transparency_gets_a_ground_that_contrasts(ink):
    icon = Image.new("RGBA", LEAF.size, ink)
    icon.putalpha(Image.fromarray(GREY < 128).convert("L"))
    for kind in ("PNG", "WEBP", "TIFF"):
        assert np.ptp(pixels(encoded(icon, kind)).mean(2)) > 150


def test_only_one_flat_colour_is_blank():
    flat = Image.new("RGB", (300, 300), "navy")
    assert is_blank(flat, signature(flat))
    flat.putpixel((5, 5), (255, 255, 255))
    assert not is_blank(flat, signature(flat))


def test_a_signature_outlasts_saving_and_turning_but_not_a_small_change():
    own = signature(LEAF)
    for turn in Image.Transpose:
        again = decode(encoded(LEAF.transpose(turn), "JPEG", quality=60)).image
        assert distance(own, signature(again)) <= 1
    spotted = LEAF.copy()
    spotted.paste("black", (8, 8, 14, 14))
    for other in (spotted, LEAF.point(lambda v: v * 0.9), Image.fromarray(RGB[..., ::-1])):
        assert distance(own, signature(other)) > 1


def dng(path):
    mosaic = np.kron(GREY.astype(np.uint16) * 200, np.ones((2, 2), np.uint16))
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    tags += [(271, "s", 0, "Drawn"), (272, "s", 0, "Leaf"), (274, "H", 1, 6)]
    tifffile.imwrite(
        path, mosaic, photometric="cfa", extratags=tags, datetime="2020:01:02 03:04:05"
    )


def test_raw_is_read_and_is_one_picture_with_its_jpeg(tmp_path):
    for name in ("alone.DNG", "pair.dng"):
        dng(tmp_path / name)
    LEAF.save(tmp_path / "pair.JPG")
    LEAF.save(tmp_path / "canon.HIF", "HEIF")
    skipped = Skipped()
    found = [file.path for file in scan(tmp_path, skipped)]
    assert (found, skipped) == (["alone.DNG", "canon.HIF", "pair.JPG"], Skipped())
    assert main_file(tmp_path / "pair.dng") == tmp_path / "pair.JPG"
    picture = decode(tmp_path / "alone.DNG", 112)
    assert likeness(np.asarray(picture.image.convert("L")), np.rot90(GREY, -1)) > 0.9
    assert picture.taken == "2020-01-02T03:04:05"
    assert likeness(pixels(tmp_path / "canon.HIF"), RGB) > 0.98


def test_real_raw_files_are_read(shared):
    for path in (shared("field") / "raw").iterdir():
        assert pixels(path, least=224).std() > 10


def test_a_large_picture_comes_reduced():
    large = LEAF.resize((2048, 1536))
    for data in (encoded(large, "PNG", compress_level=0), tiff(np.asarray(large))):
        assert np.array_equal(pixels(data, least=64), np.asarray(large.reduce(8)))


def test_threads_together_stay_within_a_budget():
    budget, held, peaks = Budget(100), [], []

    def work(size):
        with budget.reserved(size):
            held.append(min(size, 100))
            peaks.append(sum(held))
            time.sleep(0.002)
            held.remove(min(size, 100))

    threads = [threading.Thread(target=work, args=(size,)) for size in [30, 60, 500] * 8]
    for act in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            act(thread)
    assert len(peaks) == 24
    assert max(peaks) <= 100


SMALL = LEAF.resize((48, 32))
SAMPLES = [
    *(encoded(SMALL, kind, exif=exif_with_a_text_for_a_number()) for kind in ("JPEG", "PNG")),
    encoded(SMALL, "JPEG", progressive=True),
    tiff(np.asarray(SMALL).astype("u2"), compression="zlib"),
    tiff(np.zeros((3, 2, 8, 8), "f4"), imagej=True),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=400)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.integers(0, 400), st.binary(max_size=4)), max_size=4),
)
def test_a_damaged_file_gives_a_picture_or_a_cause(data, changes):
    for at, new in changes:
        data = data[:at] + new + data[at + len(new) :] if new else data[: 2 * at]
    try:
        outcome = decode(data, 32).image.mode
    except UnreadableImage as error:
        outcome = "RGB" if str(error) else ""
    assert outcome == "RGB"

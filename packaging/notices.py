"""The licence of everything in a standalone build, from the packages that its files came from."""

import json
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
CODE = (".py", ".pyc", ".pyi", ".so", ".pyd", ".dll", ".h")  # LICENSE.BSD is a text too
GPL_LIBRARY = re.compile(r"lib(x264|x265|readline|gdbm|postproc)")
PREAMBLE = """\
fsl-desktop is under the MIT licence. This build also holds the work listed
below, each under its own licence. The texts are in the folders beside this file.

The model DINOv2-S (facebook/dinov2-small) is by Meta AI, and the image tower of
SigLIP 2 (google/siglip2-base-patch16-224) is by Google. Both are under the Apache
License 2.0, whose text is under huggingface_hub. They are included in half
precision, and converted to 8 bits.

Qt, PySide6, FFmpeg, libheif, libde265 and LibRaw are under the GNU LGPL, whose
text is among those of opencv-python-headless. They are separate libraries, which
you may replace with your own builds. Their source is at https://download.qt.io,
https://ffmpeg.org, https://github.com/strukturag and https://www.libraw.org.

pikepdf is under the Mozilla Public License 2.0, and is included unchanged. Its
source is at https://github.com/pikepdf/pikepdf.

PyAV's FFmpeg comes with the codec and network libraries that are listed, with
their sources, at https://github.com/PyAV-Org/pyav-ffmpeg.

PyAV and pillow-heif come with x264 and x265, which are under the GNU GPL. Both
are replaced by empty stand-ins, since fsl-desktop writes no video and no HEIC.
"""


def gpl_notice(bundled):
    if gpl := sorted({path.name for path in bundled if GPL_LIBRARY.match(path.name)}):
        return (
            f"This build holds {', '.join(gpl)}, under the GNU GPL.\n"
            "So it may be passed on only under that licence.\n"
        )
    return ""


def from_pip(sources):
    for package in metadata.distributions():
        files = {Path(file.locate()): file for file in package.files or ()}
        if sources & files.keys() or package.name == "pyinstaller":  # whose launcher starts it
            about = package.metadata
            licence = about.get("License-Expression") or about.get("License") or "see its text"
            texts = [
                path
                for path, file in files.items()
                if LICENCE_FILE.search(str(file)) and path.suffix not in CODE
            ]
            yield package.name, package.version, licence.splitlines()[0][:70], texts


def from_conda(sources):
    for record in Path(sys.base_prefix, "conda-meta").glob("*.json"):
        package = json.loads(record.read_bytes())
        if sources & {Path(sys.base_prefix, file) for file in package["files"]}:
            texts = Path(package.get("extracted_package_dir", ""), "info", "licenses").rglob("*")
            yield package["name"], package["version"], package.get("license", ""), list(texts)


def from_debian(sources):
    patterns = [f"*/{path.name}" for path in sources if path.match("lib/*-linux-gnu/*.so*")]
    if patterns and shutil.which("dpkg-query"):
        owners = subprocess.run(["dpkg-query", "-S", *patterns], capture_output=True, text=True)
        for name in {line.partition(":")[0] for line in owners.stdout.splitlines()}:
            yield name, "", "see its text", [Path("/usr/share/doc", name, "copyright")]
        yield (
            "common-licenses",
            "",
            "texts that others refer to",
            [*Path("/usr/share/common-licenses").iterdir()],
        )


def from_python():
    places = (Path(sys.base_prefix), Path(shutil.__file__).parent)
    yield "Python", sys.version.split()[0], "PSF-2.0", [place / "LICENSE.txt" for place in places]


def write(folder, sources, bundled):
    """`sources` are the files that went in, and `bundled` those that came out."""
    sources, lines = set(sources), set()
    found = (*from_pip(sources), *from_conda(sources), *from_debian(sources), *from_python())
    for name, version, licence, texts in found:
        lines.add(f"{name} {version}".ljust(44) + licence)
        for number, text in enumerate(path for path in texts if path.is_file()):
            (folder / name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, folder / name / f"{number + 1}-{text.name}")
    preamble = f"{PREAMBLE}\n{gpl_notice(bundled)}"
    listing = "\n".join(sorted(lines, key=str.casefold))
    (folder / "README.txt").write_text(f"{preamble}\n{listing}\n", "utf-8")

"""Build the standalone program in dist/fsl-desktop, and an archive of it.

python packaging/build.py [--cuda]

Run it where `pip install '.[build]'` has been run: not an editable install.
"""

import argparse
import filecmp
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from collections import defaultdict
from importlib import metadata
from pathlib import Path

import notices
import torch
from PySide6.QtGui import QImageReader
from safetensors.torch import safe_open, save_file

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.runtimes.cpu import prepared_graph
from fsl_desktop.embedding.tower import trained_tower
from fsl_desktop.support.paths import resource
from fsl_desktop.support.progress import SILENT

HERE = Path(__file__).resolve().parent
STAGED, DIST = HERE.parent / "build" / "staged", HERE.parent / "dist"
NAME = "fsl-desktop"
MOST_BYTES = 1_600_000_000  # unpacked, without CUDA
WITH_SYMBOLS = re.compile(
    r"/lib(torch|c10|python3|stdc\+\+|gfortran\.)[^/]*$"
    r"|_internal/(av|imagecodecs|openTSNE|python3[.\d]*|scipy)/.*\.so$"
)


def save_in_half_precision(checkpoint, path):
    prefix = checkpoint.files[checkpoint.weights].tensors
    with safe_open(fetch(checkpoint, None, SILENT), "pt") as file:
        names = (name for name in file.keys() if name.startswith(prefix))  # noqa: SIM118
        save_file({name: file.get_tensor(name).half() for name in names}, path)
    path.chmod(0o644)  # safetensors leaves it to its owner alone


def stage():
    """The default's image models: for a GPU and for training, and as the CPU runs them."""
    shutil.rmtree(STAGED, ignore_errors=True)
    looks = (backbones.FULL, backbones.QUICK, backbones.CLOSE)
    for backbone in (*(backbones.resolve(look=each) for each in looks), trained_tower()):
        (folder := STAGED / "bundled" / backbone.base.name).mkdir(parents=True, exist_ok=True)
        (folder / f"{backbone.key}.onnx").write_bytes(prepared_graph(backbone, None, SILENT))
        if not (weights := folder / backbone.base.weights).exists():
            save_in_half_precision(backbone.base, weights)
    reader = QImageReader(str(resource("icon.svg")))
    reader.setScaledSize(reader.size() * (512 / reader.size().width()))
    if not reader.read().save(str(STAGED / "icon.png")):
        sys.exit(f"Cannot draw the icon: {reader.errorString()}")


def files_of(folder):
    return [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink()]


def drop_gpl_encoders(program):
    """Put empty libraries in place of x264 and x265, which are GPL and only write pictures.

    libheif and FFmpeg will not load without libraries of those names, but call them only to encode.
    """
    libraries, replaced = files_of(program), []
    users = b"".join(
        path.read_bytes() for path in libraries if re.search("heif|avcodec", path.name)
    )
    mark = "__declspec(dllexport) " if sys.platform == "win32" else ""
    for encoder in ("x264", "x265"):
        names = sorted({name.decode() for name in re.findall(rf"{encoder}_\w+".encode(), users)})
        (source := STAGED / f"no_{encoder}.c").write_text(
            "".join(f"{mark}void *{name}(void) {{ return 0; }}\n" for name in names)
        )
        for path in (each for each in libraries if each.name.startswith(f"lib{encoder}")):
            compiler = os.environ.get("CC", "gcc")
            subprocess.run([compiler, "-shared", "-fPIC", "-o", path, source], check=True)
            replaced.append(path)
    return replaced


def shrink(program):
    """conda's torch reaches PyInstaller twice, by a link, and many libraries keep symbols."""
    by_size = defaultdict(list)
    for path in files_of(program):
        if (size := path.stat().st_size) > 1_000_000:
            by_size[path.name, size].append(path)
    for first, *others in by_size.values():
        for path in others:
            if filecmp.cmp(first, path, shallow=False):
                path.unlink()
                path.symlink_to(os.path.relpath(first, path.parent))
    for path in files_of(program):
        if WITH_SYMBOLS.search(path.as_posix()):
            subprocess.run(["strip", "--strip-unneeded", path], check=True)


def finish(program):
    """What each system needs beside the program."""
    if sys.platform == "linux":
        shrink(program)
        shutil.copytree(HERE / "linux", program / "desktop")
        shutil.copy(resource("icon.svg"), program / "desktop" / f"{NAME}.svg")
    elif sys.platform == "win32":
        # For a bare `fsl-desktop`, a terminal prefers .com to .exe: so commands print and wait.
        (program / f"{NAME}-console.exe").rename(program / f"{NAME}.com")
    else:
        subprocess.run(["codesign", "--force", "--deep", "--sign", "-", program], check=True)


def archive(program, cuda):
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    parts = [NAME, metadata.version(NAME), system, platform.machine().lower(), *["cuda"] * cuda]
    stem = DIST / "-".join(parts)
    if sys.platform == "win32":
        return shutil.make_archive(stem, "zip", DIST, program.name)
    if sys.platform == "darwin":  # ditto keeps the links and the signature
        subprocess.run(["ditto", "-c", "-k", "--keepParent", program, f"{stem}.zip"], check=True)
        return f"{stem}.zip"
    with tarfile.open(f"{stem}.tar.gz", "w:gz", compresslevel=4) as packed:
        packed.add(program, program.name)
    return f"{stem}.tar.gz"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cuda", action="store_true", help="bundle a CUDA torch: several GB")
    cuda = parser.parse_args().cuda
    if cuda != bool(torch.version.cuda):
        sys.exit(
            f"This torch is built {'without' if cuda else 'with'} CUDA. "
            "See docs/building.md for the right one, and for --cuda."
        )
    stage()
    places = ["--distpath", DIST, "--workpath", STAGED.parent, HERE / f"{NAME}.spec"]
    subprocess.run([sys.executable, "-m", "PyInstaller", "--noconfirm", *places], check=True)
    program = DIST / (f"{NAME}.app" if sys.platform == "darwin" else NAME)
    emptied = drop_gpl_encoders(program)
    notices.write(
        (program / "Contents" / "Resources" if sys.platform == "darwin" else program) / "licences",
        [Path(each) for each in json.loads((STAGED / "sources.json").read_text()) if each],
        [path for path in files_of(program) if path not in emptied],
    )
    finish(program)
    size = sum(path.stat().st_size for path in files_of(program))
    if size > MOST_BYTES and not cuda:
        sys.exit(f"{program} takes {size / 1e9:.2f} GB, over the limit of {MOST_BYTES / 1e9} GB.")
    print(f"Built {program} ({size / 1e9:.2f} GB) and {archive(program, cuda)}")


if __name__ == "__main__":
    main()

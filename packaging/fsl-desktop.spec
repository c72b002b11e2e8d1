# Run by build.py, which first puts the model and the icon in build/staged.
import json
import re
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata

from fsl_desktop.engine.output.checkup import LIBRARIES

ROOT = Path(SPECPATH).parent
STAGED = ROOT / "build" / "staged"
NAME = "fsl-desktop"
# Plug-ins that the window never loads, the toolkits that they bring, and strays from conda.
UNUSED = re.compile(
    r"qgtk3|virtualkeyboard|imageformats[\\/](lib)?qpdf|eglfs|qvnc|qlinuxfb|Qt[\\/]translations"
    r"|^lib(gtk|gdk|atk|atspi|cairo|pango|epoxy|readline|tk8|tcl8|archer|ompd)"
)

# Their versions are read at run time.
VERSIONED = (NAME, "onnxscript", "onnx", *LIBRARIES)
TIFF_CODECS = re.compile(
    r"imagecodecs(\._(shared\w*|imcd|ccitt\w*|deflate|zlib|zstd|lzma|lerc|jpeg8|ljpeg|jpeg2k))?$"
)

# torchvision loads its compiled operators by path, so no import leads to them.
vision = Path(find_spec("torchvision").origin).parent
operators = [(str(path), "torchvision") for end in ("*.so", "*.pyd") for path in vision.glob(end)]
# These modules put their own folder on sys.path, and import each other from there.
quantiser = ["transformers/*.py", "tools/*.py"]

analysis = Analysis(
    ["launch.py"],
    binaries=[*operators, *collect_dynamic_libs("onnxruntime_ep_webgpu")],
    datas=[
        (str(STAGED / "bundled"), "fsl_desktop/resources/bundled"),
        (str(ROOT / "resources"), "fsl_desktop/resources"),
        (str(ROOT / "docs"), "fsl_desktop/manual"),
        *collect_data_files("onnxruntime", include_py_files=True, includes=quantiser),
        *(entry for name in VERSIONED for entry in copy_metadata(name)),
    ],
    # Commands, formats, methods, helper jobs and codecs are imported by name.
    hiddenimports=[
        *collect_submodules("fsl_desktop"),
        *collect_submodules("onnxscript"),
        *collect_submodules("array_api_compat", filter=re.compile(r"\.(common|numpy|torch)").search),
        *collect_submodules("openTSNE._matrix_mul"),  # which only compiled code imports
        "socksio",  # for a SOCKS proxy
        *collect_submodules("av"),
        "_cffi_backend",  # for miniaudio
        *collect_submodules("imagecodecs", filter=TIFF_CODECS.search),
    ],
    excludes=[
        *("IPython", "matplotlib", "mypy", "pytest", "tkinter", "transformers", "triton"),
        "readline",  # GPL
        "hf_xet",  # other models download over plain HTTP without it
    ],
    # The ONNX exporter and TorchScript read the source of these.
    module_collection_mode={"onnxscript": "py", "timm": "pyz+py"},
)


def with_own_openssl(name, source, kind):
    """A system library may bring the system's, which can be too old for this Python's `ssl`."""
    own = Path(sys.base_prefix, "lib", name)
    return name, str(own) if re.match(r"lib(ssl|crypto)\.so\.", name) and own.exists() else source, kind


binaries = [with_own_openssl(*entry) for entry in analysis.binaries if not UNUSED.search(entry[0])]
datas = [entry for entry in analysis.datas if not UNUSED.search(entry[0])]
sources = [source for _, source, kind in (*analysis.pure, *binaries) if kind != "SYMLINK"]
(STAGED / "sources.json").write_text(json.dumps(sources))

modules = PYZ(analysis.pure)
icon = None if sys.platform == "linux" else str(STAGED / "icon.png")


def program(name, console):
    return EXE(
        modules,
        analysis.scripts,
        [("X utf8", None, "OPTION")],
        exclude_binaries=True,
        name=name,
        console=console,
        icon=icon,
    )


programs = [program(NAME, console=sys.platform == "linux")]
if sys.platform == "win32":
    programs.append(program(f"{NAME}-console", console=True))
folder = COLLECT(*programs, binaries, datas, name=NAME)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name=f"{NAME}.app",
        icon=icon,
        bundle_identifier="org.fsl-desktop.app",
        version=metadata.version(NAME),
        info_plist={
            "NSCameraUsageDescription": "The camera's pictures are labelled on this computer.",
            "NSHighResolutionCapable": True,
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": "fsl-desktop project",
                    "CFBundleTypeExtensions": ["fsl"],
                    "CFBundleTypeRole": "Editor",
                }
            ],
        },
    )

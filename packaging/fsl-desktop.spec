# Build with: pyinstaller packaging/fsl-desktop.spec, where fsl-desktop is installed (not editable).
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

# torchvision loads its compiled operators by path, so no import leads to them.
vision = Path(find_spec("torchvision").origin).parent
operators = [(str(path), "torchvision") for end in ("*.so", "*.pyd") for path in vision.glob(end)]

analysis = Analysis(
    ["launch.py"],
    binaries=operators,
    datas=[
        *collect_data_files("fsl_desktop"),
        # These modules put their own folder on sys.path, and import each other from there.
        *collect_data_files("onnxruntime", include_py_files=True, includes=["transformers/*.py", "tools/*.py"]),
        *(entry for name in ("fsl-desktop", "onnxscript", "onnx") for entry in copy_metadata(name)),
    ],
    # Commands and helper jobs are imported by name.
    hiddenimports=[*collect_submodules("fsl_desktop"), *collect_submodules("onnxscript")],
    excludes=["IPython", "matplotlib", "pytest", "tkinter", "transformers"],
    # The ONNX exporter and TorchScript read the source of these.
    module_collection_mode={"onnxscript": "py", "timm": "pyz+py"},
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="fsl-desktop")
COLLECT(program, analysis.binaries, analysis.datas, name="fsl-desktop")

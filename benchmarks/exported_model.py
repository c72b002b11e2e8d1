"""How often the exported ONNX model gives the app's answer, from five examples a class.

python benchmarks/exported_model.py DOMAIN [FLAG...]

The flags are those of `label`, such as --words.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from fsl_desktop import Labeler
from fsl_desktop.cli.main import main as command
from fsl_desktop.media.class_layout import class_folders


def main(domain, *flags):
    classes, options = class_folders(domain.absolute()), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    rows = [f"{path},{name}" for name, paths in classes.items() for path in paths[:5]]
    paths = [path for members in classes.values() for path in members[5:]]
    with tempfile.TemporaryDirectory() as scratch:
        table, project, out = (f"{scratch}/{name}" for name in ("in.csv", "p.fsl", "model.onnx"))
        Path(table).write_text("\n".join(["file_name,label", *rows]))
        label = ["label", str(domain), "--examples", table, "--save", project, *flags]
        assert not command([*label, "--out", f"{scratch}/out.csv"])
        assert not command(["export", project, "--format", "onnx", "--out", out])
        model = onnxruntime.InferenceSession(out, options)
        predictions = Labeler.open(project).predict(paths)
    about, same = model.get_modelmeta().custom_metadata_map, []
    for each in predictions:
        image = np.asarray(Image.open(each.path).convert("RGB"))
        probabilities, novelty = model.run(None, {"image": image})
        label = json.loads(about["classes"])[probabilities.argmax()]
        same.append(
            (label == each.label, (novelty > float(about["unknown_above"])) == each.unknown)
        )
    labels, unknowns = 100 * np.mean(same, 0)
    print(f"of {len(same)} images, the same label: {labels:.1f}%, unknown or not: {unknowns:.1f}%")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])

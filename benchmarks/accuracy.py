"""The product's accuracy beside plain DINOv2-S, on any folders of class folders.

    python benchmarks/accuracy.py FOLDER...

Each FOLDER holds <class>/<image>. Both get the same tasks. The baseline is the class token of the
usual centre crop in float32, with the better of class means and logistic regression.
"""

import sys

import numpy as np
import torch
from domains import SHOTS, Domain
from torch.nn import functional
from torchvision import transforms

from fsl_desktop import Labeler
from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.networks.network import build
from fsl_desktop.media.decode import decode
from fsl_desktop.support.progress import SILENT

TASKS = 10
BICUBIC = transforms.InterpolationMode.BICUBIC
CROP = transforms.Compose([transforms.Resize(256, BICUBIC), transforms.CenterCrop(224)])


@torch.no_grad()
def class_tokens(paths):
    backbone = backbones.resolve()
    trunk = build(
        backbone, fetch(backbone.base, None, SILENT)
    ).trunk  # which was never trained here
    pixels = (torch.tensor(np.array(CROP(decode(path).image)))[None] for path in paths)
    return torch.cat([trunk(each)[-1][:, 0] for each in pixels])


def class_means(examples, labels, folder):
    examples, folder = functional.normalize(examples), functional.normalize(folder)
    means = torch.stack([examples[labels == label].mean(0) for label in labels.unique()])
    return torch.cdist(folder, means).argmin(1)


def logistic_regression(examples, labels, folder, is_balanced=False):
    """With scikit-learn's default penalty."""
    layer = torch.nn.Linear(examples.shape[1], int(labels.max()) + 1)
    weights = len(labels) / layer.out_features / labels.bincount() if is_balanced else None
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        errors = functional.cross_entropy(layer(examples), labels, weights, reduction="sum")
        (total := errors + layer.weight.square().sum() / 2).backward()
        return total

    optimiser.step(loss)
    return layer(folder).argmax(1)


def measure(domain, labeler):
    """(shots, 2) per cent right: of the better baseline, and of the product."""
    tokens, labels, figures = class_tokens(domain.paths), torch.tensor(domain.labels), []
    for shots in SHOTS:
        right = []
        for examples, folder in domain.tasks(shots, TASKS):
            guesses = [
                baseline(tokens[examples], labels[examples], tokens[folder]).numpy()
                for baseline in (class_means, logistic_regression)
            ]
            plain = np.mean(np.array(guesses) == domain.labels[folder], 1)
            right.append([*plain, domain.share_right(labeler, examples, folder)])
        *plain, ours = 100 * np.mean(right, 0)
        figures.append((max(plain), ours))
    return np.array(figures)


def show(title, figures):
    cells = (f"{plain:8.1f}{ours:6.1f} ({ours - plain:+5.1f})" for plain, ours in figures)
    print(f"{title:20}", *cells, flush=True)


def main(folders):
    torch.manual_seed(0)
    domains, labeler, results = [*map(Domain.read, folders)], Labeler(), []
    print(f"Per cent right, plain and fsl-desktop, from {SHOTS} examples a class")
    for domain in domains:
        results.append(measure(domain, labeler))
        show(domain.name, results[-1])
    show("mean", np.mean(results, 0))


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))

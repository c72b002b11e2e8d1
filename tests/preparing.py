"""Getting the real models ready once, for all the tests, their workers and later runs."""

import functools
import hashlib
import pickle
import pkgutil
import shutil
import threading
from importlib import metadata
from pathlib import Path

from filelock import FileLock

from fsl_desktop import embedding
from fsl_desktop.embedding.runtimes import cpu
from fsl_desktop.support import helper_process

_exporting = threading.Lock()  # torch exports one model at a time


def share_models(patch, kept):
    """Jobs that need torch run in the test's process, which has imported it already.

    t-SNE and the commands that tests start as programs use real helpers.
    """
    in_helper, graphs = helper_process.run, _folder_for_this_code(kept)

    def run(job, *arguments, check=lambda: None, **options):
        name, results = job.split(":")[1], _here(job, arguments, check)
        if name in ("finetune", "compare"):
            return results
        if name == "assemble":
            with _exporting:
                return [*results]
        if not name.startswith("compile_"):
            return in_helper(job, *arguments, check=check, **options)
        graph = graphs / f"{name}-{getattr(arguments[0], 'key', '')}"
        with FileLock(f"{graph}.lock"), _exporting:
            if not graph.exists():
                (partial := graph.with_suffix(".partial")).write_bytes(*results)
                partial.rename(graph)
            return [graph.read_bytes()]

    patch.setattr(helper_process, "run", run)
    patch.setattr(cpu, "on_cpu", functools.lru_cache(6)(cpu.on_cpu))


def _folder_for_this_code(kept):
    sources = [each.read_bytes() for each in sorted(Path(*embedding.__path__).rglob("*.py"))]
    versions = [*map(metadata.version, ("torch", "timm", "onnxscript", "onnxruntime"))]
    folder = kept / hashlib.sha256(pickle.dumps((sources, versions))).hexdigest()[:16]
    for outdated in set(kept.iterdir()) - {folder}:
        shutil.rmtree(outdated, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    return folder


def _here(job, arguments, check):
    """All still passes through pickle, as it would between processes."""
    for result in pkgutil.resolve_name(job)(*pickle.loads(pickle.dumps(arguments))):
        check()
        yield pickle.loads(pickle.dumps(result))

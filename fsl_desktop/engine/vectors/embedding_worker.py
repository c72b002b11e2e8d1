"""Running an embedder in the background."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from fsl_desktop.embedding.cache.blobs import BlobCache
from fsl_desktop.embedding.embedder import Embedder, EmbeddingRequest, EmbeddingResult
from fsl_desktop.embedding.encoder import Encoder
from fsl_desktop.engine.jobs.workers import Job, Worker
from fsl_desktop.support.formatting import byte_size
from fsl_desktop.support.progress import Progress, Reporter

_FAVOURED_RUN = 4  # after this many favoured images, one of the rest is read


class EmbeddingWorker:
    """Opens an encoder's store, loads its model, and reads what is queued, on a worker.

    The owner fills `favoured` and `queued`, calls `step` often, and takes from `results`. A
    failure stops the reading until `failure` is cleared. All methods are for the owner's thread.
    """

    def __init__(
        self,
        encoder: Encoder,
        worker: Worker,
        thumbnails: BlobCache | None,
        notify: Callable[[str], None],
    ) -> None:
        self.encoder, self._worker, self._thumbnails = encoder, worker, thumbnails
        self._notify = notify
        self.embedder: Embedder | None = None
        self.favoured: deque[EmbeddingRequest] = deque()
        self.queued: deque[EmbeddingRequest] = deque()
        self.results: deque[EmbeddingResult] = deque()
        self.preparing: Progress | None = None
        self.failure: Exception | None = None
        self.loads_at_once = False  # and not only when an image misses the cache
        self.announces_download = False  # where nothing may show its progress
        self._times: deque[float] = deque(maxlen=200)

    @property
    def is_ready(self) -> bool:
        return bool(self.embedder and (self.encoder.batch or not self.loads_at_once))

    @property
    def busy(self) -> bool:
        return self._worker.busy()

    @property
    def rate(self) -> float:
        times = self._times.copy()
        enough = len(times) >= 8 and times[-1] - times[0] > 0.5
        return (len(times) - 1) / (times[-1] - times[0]) if enough else 0

    def step(self) -> None:
        if not (self.failure or self.busy) and (self.favoured or self.queued or not self.is_ready):
            self._worker.submit("read", self._work, self._ended, gives_way=False)

    def stop(self) -> None:
        """What was queued, or half read, is forgotten."""
        self._worker.cancel("read")
        self.favoured.clear()
        self.queued.clear()
        self._times.clear()
        self.preparing = None

    def close(self) -> None:
        # A connection that hangs cannot be interrupted; its thread then ends with the process.
        self._worker.close(0.5 if self.preparing else 5)

    def _work(self, job: Job) -> Exception | None:
        reporter = Reporter(partial(job.post, self._report), self._notify, job.check)
        try:
            if self.embedder is None:
                self.embedder = Embedder(self.encoder, reporter, self._thumbnails)
            elif not self.is_ready:
                self.encoder.load(reporter)
            else:
                self._read(self.embedder, job, reporter)
        except Exception as error:
            job.check()
            return error
        return None

    def _read(self, embedder: Embedder, job: Job, reporter: Reporter) -> None:
        for result in embedder.read(self._requests(job), reporter):
            self.results.append(result)
            if result.is_fresh:
                self._times.append(time.monotonic())
            if self.preparing:
                job.post(self._report, None)

    def _requests(self, job: Job) -> Iterator[EmbeddingRequest]:
        for turn in itertools.count(1):
            job.check()
            is_favoured = self.favoured and (turn % (_FAVOURED_RUN + 1) or not self.queued)
            try:
                yield (self.favoured if is_favoured else self.queued).popleft()
            except IndexError:
                return

    def _report(self, progress: Progress | None) -> None:
        if progress and progress.unit == "B" and self.announces_download:
            self.announces_download = False
            self._notify(f"Downloading a model of {byte_size(progress.total)}. This is done once.")
        self.preparing = progress

    def _ended(self, failure: Exception | None) -> None:
        self.preparing, self.failure = None, self.failure or failure
        if not self.queued:
            self._times.clear()

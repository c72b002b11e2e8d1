"""Failures that a user can act on. Their messages are shown as they are."""


class FslError(Exception):
    """Something the user asked for cannot be done; the message says why."""


class UnreadableImage(FslError):
    """A file cannot be decoded as a picture."""


class ModelUnavailable(FslError):
    """The model's weights cannot be fetched or loaded."""


class DownloadNeeded(ModelUnavailable):
    """A large download, to which the user has not agreed yet."""

    def __init__(self, size: int) -> None:
        super().__init__("The second model, SigLIP 2, has not been downloaded.")
        self.size = size  # in bytes


class DeviceMissing(FslError):
    """This computer has no such device."""


class CacheDamaged(FslError):
    """Embeddings that were in use have been lost on disk. A session reads them again."""

    def __init__(self) -> None:
        super().__init__("Part of the cache was lost, so those images have to be read again.")


class ProjectError(FslError):
    """A project file cannot be opened or written."""


class Cancelled(Exception):
    """Raised inside a job to unwind it once nobody wants its result."""


def cause(error: BaseException) -> str:
    """One line about an error, without the path and number that an OSError repeats."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return text.strip().splitlines()[0] if text.strip() else type(error).__name__

"""The command line. Each command's work is imported only when it runs."""

import io
import pkgutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from fsl_desktop.cli.arguments import make_parser
from fsl_desktop.errors import FslError, cause


def main(arguments: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a path may hold what the terminal cannot show
        sys.stdout.reconfigure(errors="backslashreplace")
    parser, commands = make_parser()
    if not given or given[0] not in (*commands, "-h", "--help", "--version"):
        given.insert(0, "open")
    options = parser.parse_args(given)
    try:
        with _unwinding_on_sigterm():
            return int(pkgutil.resolve_name(f"fsl_desktop.cli.{options.run}")(options) or 0)
    except FslError as error:
        print(f"error: {error}", file=sys.stderr)
    except OSError as error:
        print(f"error: {error.filename or 'A file'}: {cause(error)}.", file=sys.stderr)
    except KeyboardInterrupt as stop:
        return 143 if isinstance(stop, _Terminated) else 130
    return 1


class _Terminated(KeyboardInterrupt):
    pass


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """As Ctrl+C does, so that partial files are removed and helper processes end."""

    def stop(*_: object) -> None:
        raise _Terminated

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            restore.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, stop))
        yield

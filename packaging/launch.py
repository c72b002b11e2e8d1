"""The entry point of the standalone program, which is also its own helper process."""

import multiprocessing
import os
import sys

from fsl_desktop.cli.main import main
from fsl_desktop.support import helper_process

multiprocessing.freeze_support()
if sys.argv[1:] == [helper_process.FROZEN_FLAG]:
    helper_process.serve()
with open(os.devnull, "w") as nowhere:
    # A windowed program on Windows has no streams, and progress bars write to them all the same.
    sys.stdout, sys.stderr = sys.stdout or nowhere, sys.stderr or nowhere
    sys.exit(main())

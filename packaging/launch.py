"""The entry point of the standalone program, which is also its own helper process."""

import multiprocessing
import sys

from fsl_desktop import isolated
from fsl_desktop.cli.main import main

multiprocessing.freeze_support()
if sys.argv[1:] == [isolated.FROZEN_FLAG]:
    isolated.serve()
sys.exit(main())

import sys

from fsl_desktop.cli.main import main

sys.exit(main())

"""Icons and trained weights; installed as `fsl_desktop.resources`."""

"""Training a head or a method on many domains, for `fsl-desktop train`."""

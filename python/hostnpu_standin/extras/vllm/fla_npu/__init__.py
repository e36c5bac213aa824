"""The vendor's kernels for linear attention. The plugin imports them for every model."""

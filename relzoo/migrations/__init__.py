"""The only code that knows an earlier file format. Each step converts version N to N + 1."""

FORMAT_VERSION = 2
"""The version of the checkpoints, exports, run directories and study directories that this release writes."""

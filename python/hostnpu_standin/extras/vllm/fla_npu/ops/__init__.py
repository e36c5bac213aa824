"""The module path to `ascendc`."""

"""The module path to `compiler_config`."""

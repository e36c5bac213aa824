"""The vendor's module path to `_atb_ops`."""

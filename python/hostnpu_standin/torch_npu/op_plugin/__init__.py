"""The vendor's module path to `atb._atb_ops`."""

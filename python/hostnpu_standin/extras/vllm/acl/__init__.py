"""The toolkit's Python package."""

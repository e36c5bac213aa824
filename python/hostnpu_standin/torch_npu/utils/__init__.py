"""Helpers that files and scripts refer to by name."""

from . import storage as storage

"""Sharing tensors between processes, which hostnpu lacks."""

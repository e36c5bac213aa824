"""Add-ons that act when they are imported by name."""

"""What the Makefile runs on the source tree."""

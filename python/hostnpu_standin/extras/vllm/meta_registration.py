"""The plugin's module of this name has fake kernels. extension.py registers its own."""

"""SegPanel's site and command line. Importing this package starts no Django."""

__version__ = "0.2.0"

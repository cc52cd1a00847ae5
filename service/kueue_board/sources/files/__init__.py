"""Saved files as a source."""

from .loader import Loaded, load_documents, load_files
from .text import FileError

__all__ = ["FileError", "Loaded", "load_documents", "load_files"]

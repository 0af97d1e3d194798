import importlib
import warnings
from functools import cache
from types import ModuleType

from searcharena.files.decoding import decode

__all__ = ["decode", "trafilatura"]


@cache
def trafilatura() -> ModuleType:
    with warnings.catch_warnings(action="ignore"):  # its downloader, which we don't use, warns on import
        return importlib.import_module("trafilatura")

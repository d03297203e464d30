"""The method of Rezatofighi and Soltanian-Zadeh (2011)."""

from smearscan.analysis.methods.gram_schmidt.recogniser import load
from smearscan.analysis.methods.gram_schmidt.training import train

__all__ = ["load", "train"]

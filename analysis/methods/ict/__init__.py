"""The island-clustering texture method of Li and Cao (2015)."""

from smearscan.analysis.methods.ict.recogniser import load
from smearscan.analysis.methods.ict.training import train

__all__ = ["load", "train"]

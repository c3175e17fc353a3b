"""Labelled sets of textures. Nothing is downloaded."""

from .dataset import Dataset
from .folders import load_folder
from .layouts import load
from .published import load_brodatz, load_demo, load_kth_tips2, load_outex

__all__ = ["Dataset", "load", "load_brodatz", "load_demo", "load_folder", "load_kth_tips2", "load_outex"]

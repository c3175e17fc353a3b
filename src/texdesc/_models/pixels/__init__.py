"""Classifying each pixel, from scribbles or from whole label images."""

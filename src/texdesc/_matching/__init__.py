"""Comparing feature vectors: distances, nearest neighbours, retrieval and its scores."""

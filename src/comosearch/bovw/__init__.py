"""Turning a picture's local descriptors into one vector: codebooks, word histograms, VLAD."""

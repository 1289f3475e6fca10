"""Gradient and keypoint features, and checking by geometry that two pictures show one thing."""

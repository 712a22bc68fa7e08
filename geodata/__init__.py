"""Layers to arrays and back."""

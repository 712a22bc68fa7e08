"""Aids to drawing training sites in the panel."""

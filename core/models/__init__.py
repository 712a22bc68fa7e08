"""Saved models: their files, and whether an image suits one."""

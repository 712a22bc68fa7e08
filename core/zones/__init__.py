"""Zones for planning: designing them, revising them, and measuring any plan."""

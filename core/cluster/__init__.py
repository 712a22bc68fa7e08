"""K-means, choosing its settings, and giving its clusters classes."""

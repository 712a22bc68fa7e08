"""Windows, runs and patches of pixels, outlines, and the graph of neighbours."""

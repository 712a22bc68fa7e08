"""What the panel keeps with a layer, in the project."""

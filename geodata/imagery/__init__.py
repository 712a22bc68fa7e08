"""From the files of scenes to one image."""

"""Finding the files of scenes, and what is declared of them."""

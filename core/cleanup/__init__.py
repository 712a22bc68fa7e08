"""Sieving and recoding a class map, and removing its thin barriers."""

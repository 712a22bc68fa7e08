"""Classes from training sites: distributions, their fusion, and cross-validation."""

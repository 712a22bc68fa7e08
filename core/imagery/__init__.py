"""What a band of imagery is, by what its file declares."""

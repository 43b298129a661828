"""Templates in files: the three formats that are imported, and the one that is exported."""

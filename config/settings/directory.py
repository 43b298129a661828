"""Where recipients are looked up."""

"""What Velocity and FreeMarker take from Java: its strings, regular expressions, and number and date formats."""

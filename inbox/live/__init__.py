"""Live updates: server-sent events that any web process can serve, with the database as the only link."""

"""Stored templates."""

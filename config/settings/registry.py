"""The neighbours on the state-registry platform."""

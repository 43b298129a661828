from django.dispatch import Signal

messages_read = Signal()
"""Sent with `ids`, at most 500 in hex, inside the transaction that first marks those messages read."""

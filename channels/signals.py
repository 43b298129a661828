from django.dispatch import Signal

receipts_arrived = Signal()
"""Receipts came on a provider's own connection: `provider` is its name, `receipts` a list of Receipt.

The provider is told that they were taken only after the receivers return, so a receiver that cannot store them raises.
"""

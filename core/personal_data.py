"""Export and erasure of one person's data. Each app that keeps any connects a receiver."""

from django.dispatch import Signal

exporting = Signal()
"""Sent with `person` and `addresses`. A receiver returns a mapping from section names to JSON values."""

erasing = Signal()
"""Sent with `person` and `addresses`, inside the transaction that erases them."""

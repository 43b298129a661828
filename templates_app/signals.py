from django.dispatch import Signal

# Sent with `name` before a template that names a notification type is saved. A receiver refuses it by raising Refused.
type_named = Signal()

from notifications.console.admin import change_log, deliveries, notifications, types

__all__ = ["change_log", "deliveries", "notifications", "types"]

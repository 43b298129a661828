from channels.admin import captured, providers, switches, template_trial

__all__ = ["captured", "providers", "switches", "template_trial"]

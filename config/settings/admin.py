"""The look of the admin."""

UNFOLD = {"SITE_TITLE": "Visnyk", "SITE_HEADER": "Visnyk", "SITE_URL": None, "SITE_SYMBOL": "campaign"}

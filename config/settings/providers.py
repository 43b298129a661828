"""Providers that come from the environment. Those set in the admin are tried first."""

import ipaddress

from config.settings.environment import env

CHANNELS = [name.strip().lower() for name in env.list("VISNYK_CHANNELS", default=[])]
CAPTURE_MESSAGES = env.bool("VISNYK_DEMO", default=False)

SMTP_URL = env.str("SMTP_URL")
EMAIL_FROM = env.str("EMAIL_FROM")
SMTP_CONNECTIONS = env.int("SMTP_CONNECTIONS", default=48)

DIIA_URL = env.str("DIIA_URL")
DIIA_PARTNER_TOKEN = env.str("DIIA_PARTNER_TOKEN")
DIIA_RESULTS_PATH = env("DIIA_RESULTS_PATH", default=None)

WEBHOOK_SECRET = env.str("VISNYK_WEBHOOK_SECRET")

# Where URLs that callers supply may lead, besides the public internet.
PRIVATE_NETWORKS = [ipaddress.ip_network(each.strip()) for each in env.list("VISNYK_PRIVATE_NETWORKS", default=[])]

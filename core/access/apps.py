from django.apps import AppConfig
from django.conf import settings
from django.contrib import admin
from django.core.exceptions import ImproperlyConfigured
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class AccessConfig(AppConfig):
    name = "core.access"
    verbose_name = _("Access")

    def ready(self) -> None:
        from core.access import roles, user_admin
        from core.access.callers import Scope

        if unknown := {scope for scopes in settings.OIDC_SCOPES.values() for scope in scopes} - set(Scope):
            raise ImproperlyConfigured(f"OIDC_SCOPES names {min(unknown)!r}, but the scopes are: {', '.join(Scope)}.")
        post_migrate.connect(roles.sync_groups, sender=self)
        user_admin.replace_stock_pages()
        admin.site.login_template = "admin/access/login.html"

"""What trigger groups and notification groups have in common."""

from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

NAME_RULE = RegexValidator(
    r"^\w[\w.:@+-]*\Z", _("Use letters, digits and . : @ + - _, and start with a letter or digit.")
)


class Owned(models.Model):
    owner = models.CharField(
        _("owner"),
        max_length=1000,
        blank=True,
        help_text=_("The caller that may change it, and whose activities alone it gets. Empty for the operators."),
    )

    class Meta:
        abstract = True

from templates_app.admin.editor import TemplateAdmin
from templates_app.admin.history import VersionAdmin

__all__ = ["TemplateAdmin", "VersionAdmin"]

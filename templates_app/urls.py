from django.urls import path

from templates_app.api import views

_TEMPLATE = "api/v1/templates/<str:name>/<str:channel>"

urlpatterns = [
    path("api/v1/templates", views.TemplateList.as_view()),
    path(_TEMPLATE, views.TemplateDetail.as_view()),
    path(f"{_TEMPLATE}/preview", views.TemplatePreview.as_view()),
    path(f"{_TEMPLATE}/versions", views.VersionList.as_view()),
    path(f"{_TEMPLATE}/versions/<int:number>", views.VersionDetail.as_view()),
    path(f"{_TEMPLATE}/versions/<int:number>/compare/<int:other>", views.VersionComparison.as_view()),
    path(f"{_TEMPLATE}/versions/<int:number>/rollback", views.VersionRollback.as_view()),
]

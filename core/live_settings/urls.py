from django.urls import path

from core.live_settings import api

urlpatterns = [
    path("api/v1/settings", api.Settings.as_view()),
    path("api/v1/settings/<str:name>", api.OneSetting.as_view()),
    path("api/v1/settings/<str:name>/history", api.History.as_view()),
    path("api/v1/settings/<str:name>/scheduled", api.Schedule.as_view()),
    path("api/v1/settings/<str:name>/scheduled/<int:id>", api.OneScheduledChange.as_view()),
]

from django.urls import path

from recipients.api import devices, entries, preferences, suppressions

urlpatterns = [
    path("api/v1/recipients", entries.Recipients.as_view()),
    path("api/v1/recipients/<str:id>", entries.OneRecipient.as_view()),
    path("api/v1/recipients/<str:id>/preferences", preferences.RecipientPreferences.as_view()),
    path("api/v1/recipients/<str:id>/devices", devices.RecipientDevices.as_view()),
    path("api/v1/recipients/<str:id>/devices/<int:device_id>", devices.RecipientDevice.as_view()),
    path("api/v1/me/preferences", preferences.OwnPreferences.as_view()),
    path("api/v1/me/devices", devices.OwnDevices.as_view()),
    path("api/v1/me/devices/<int:device_id>", devices.OwnDevice.as_view()),
    path("api/v1/suppressions", suppressions.Suppressions.as_view()),
    path("api/v1/suppressions/<int:pk>", suppressions.OneSuppression.as_view()),
]

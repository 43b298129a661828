from django.urls import path

from channels import api

urlpatterns = [
    path("api/v1/providers", api.Providers.as_view()),
    path("api/v1/providers/<slug:name>", api.OneProvider.as_view()),
    path("api/v1/channels", api.Channels.as_view()),
    path("api/v1/channels/<slug:channel>", api.OneChannel.as_view()),
]

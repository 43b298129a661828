from django.urls import path

from notifications.dead_letters import api

urlpatterns = [
    path("api/v1/dead-letters", api.DeadLettersView.as_view()),
    path("api/v1/dead-letters/replay", api.ReplayView.as_view()),
    path("api/v1/dead-letters/<int:pk>", api.DeadLetterView.as_view()),
    path("api/v1/dead-letters/<int:pk>/replay", api.ReplayOneView.as_view()),
]

from django.urls import path

from notifications.console.metrics import MetricsView

urlpatterns = [
    path("metrics", MetricsView.as_view()),
    path("actuator/prometheus", MetricsView.as_view()),
]

"""A DRF view that inserts a row and queues a Celery task, with no middleware and no authentication."""

import os

import environ
from celery import Celery
from django.conf import settings
from django.core.wsgi import get_wsgi_application

settings.configure(
    ROOT_URLCONF=__name__,
    SECRET_KEY="a benchmark",
    ALLOWED_HOSTS=["*"],
    DATABASES={"default": {**environ.Env.db_url_config(os.environ["DATABASE_URL"]), "CONN_MAX_AGE": None}},
    REST_FRAMEWORK={"DEFAULT_AUTHENTICATION_CLASSES": [], "UNAUTHENTICATED_USER": None},
)
application = get_wsgi_application()

from django.db import models  # noqa: E402
from django.urls import path  # noqa: E402
from rest_framework.response import Response  # noqa: E402
from rest_framework.views import APIView  # noqa: E402


class Row(models.Model):  # noqa: DJ008
    id = models.BigAutoField(primary_key=True)
    body = models.JSONField()

    class Meta:
        app_label = "bare"


@Celery(broker=os.environ["REDIS_URL"]).task(ignore_result=True)
def send(row_id):
    """No worker runs during the measurement."""


class SendView(APIView):
    def post(self, request):
        row = Row.objects.create(body=request.data)
        send.delay(row.id)
        return Response({"id": row.id}, 202)


urlpatterns = [path("api/v1/notifications", SendView.as_view())]

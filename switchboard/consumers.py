import threading

from django.conf import settings

from core.background import consumer
from core.kafka import clients
from core.kafka.consuming import consume
from switchboard import contact_email, subscriptions, topics


@consumer
def subscribed_activities(stop: threading.Event) -> None:
    subscriptions.follow(stop)


@consumer
def email_contact_method(stop: threading.Event) -> None:
    name = clients.prefixed(topics.NEW_NOTIFICATION)
    clients.create_missing_topics([name])
    consume([name], f"{settings.KAFKA_GROUP}-contact-email", contact_email.store, stop)

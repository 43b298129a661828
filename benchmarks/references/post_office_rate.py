"""django-post_office on the same mail. Prints the seconds that queueing and then sending took."""

import logging
import sys
import time

import django
import environ
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from benchmarks import workload


def main(database_url, smtp_port, count, processes, threads, batch_size):
    settings.configure(
        INSTALLED_APPS=["post_office"],
        DATABASES={"default": environ.Env.db_url_config(database_url)},
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
        USE_TZ=True,
        EMAIL_HOST="127.0.0.1",
        EMAIL_PORT=smtp_port,
        POST_OFFICE={"BATCH_SIZE": batch_size, "THREADS_PER_PROCESS": threads, "LOG_LEVEL": 1},
    )
    django.setup()
    logging.disable(logging.INFO)
    from post_office import mail
    from post_office.models import EmailTemplate

    call_command("migrate", verbosity=0)
    template = EmailTemplate.objects.create(
        name="notice", subject=workload.SUBJECT, content=workload.TEXT, html_content=workload.HTML
    )
    common = {"sender": workload.SENDER, "template": template, "render_on_delivery": True}
    mails = [{"recipients": [workload.address(n)], "context": workload.data(n), **common} for n in range(count)]

    started = time.time()
    for start in range(0, count, batch_size):
        mail.send_many(mails[start : start + batch_size])
    while sum(mail.send_queued(processes)):
        connection.close()
    print(time.time() - started)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))

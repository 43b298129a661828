# One image for every role: `docker run visnyk worker`.
FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/visnyk
WORKDIR /source
COPY requirements.txt .
RUN /opt/visnyk/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/visnyk/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
# The folder belongs to group 0 because OpenShift runs an image as a user of its own choosing in that group.
RUN useradd --uid 10001 --gid 0 --home-dir /data --no-create-home visnyk \
    && install --directory --owner 10001 --group 0 --mode 0770 /data
COPY --from=build /opt/visnyk /opt/visnyk
ENV PATH=/opt/visnyk/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    HOME=/data \
    VISNYK_BIND=0.0.0.0:8000
USER 10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["visnyk"]
CMD ["web"]

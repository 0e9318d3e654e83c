# The services' images start with the same steps, and so share those layers.
FROM python:3.11.15-slim-bookworm
RUN useradd --uid 10001 --home-dir /var/lib/mkb --create-home mkb
RUN --mount=source=requirements/runtime.txt,target=/runtime.txt \
    pip install --no-cache-dir --require-hashes --requirement /runtime.txt
RUN --mount=target=/source,rw pip install --no-cache-dir --no-deps /source
ENV MKB_HOME=/var/lib/mkb

USER 10001
CMD ["mkb", "worker", "device"]

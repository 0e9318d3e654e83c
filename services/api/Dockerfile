# The services' images start with the same steps, and so share those layers.
FROM python:3.11.15-slim-bookworm
RUN useradd --uid 10001 --home-dir /var/lib/mkb --create-home mkb
RUN --mount=source=requirements/runtime.txt,target=/runtime.txt \
    pip install --no-cache-dir --require-hashes --requirement /runtime.txt
RUN --mount=target=/source,rw pip install --no-cache-dir --no-deps /source
ENV MKB_HOME=/var/lib/mkb

# For the health check.
RUN apt-get update && apt-get install --yes --no-install-recommends curl && rm -rf /var/lib/apt/lists/*

USER 10001
EXPOSE 8000
CMD ["mkb", "serve", "--no-workers", "--host", "0.0.0.0"]

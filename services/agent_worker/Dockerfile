# The services' images start with the same steps, and so share those layers.
FROM python:3.11.15-slim-bookworm
RUN useradd --uid 10001 --home-dir /var/lib/mkb --create-home mkb
RUN --mount=source=requirements/runtime.txt,target=/runtime.txt \
    pip install --no-cache-dir --require-hashes --requirement /runtime.txt
RUN --mount=target=/source,rw pip install --no-cache-dir --no-deps /source
ENV MKB_HOME=/var/lib/mkb

# Solvers build nothing, but they look names up in the compiler's headers and in MNN's.
RUN apt-get update && apt-get install --yes --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
RUN MKB_HOME=/opt/mkb mkb toolchain mnn-tree
ENV MKB_MNN_TREE=/opt/mkb/kits/mnn-tree

USER 10001
CMD ["mkb", "worker", "agent"]

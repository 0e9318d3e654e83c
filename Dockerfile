# The images of the farm's services. docker-compose.yml builds each from the stage that bears its name.
FROM python:3.11.15-slim-bookworm AS base
RUN useradd --uid 10001 --home-dir /var/lib/mkb --create-home mkb
RUN --mount=source=requirements/runtime.txt,target=/runtime.txt \
    pip install --no-cache-dir --require-hashes --requirement /runtime.txt
RUN --mount=target=/source,rw pip install --no-cache-dir --no-deps /source
ENV MKB_HOME=/var/lib/mkb

FROM base AS compiler
RUN apt-get update && apt-get install --yes --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*

FROM base AS api
# For the health check.
RUN apt-get update && apt-get install --yes --no-install-recommends curl && rm -rf /var/lib/apt/lists/*
USER 10001
EXPOSE 8000
CMD ["mkb", "serve", "--no-workers", "--host", "0.0.0.0"]

# Solvers build nothing, but they look names up in the compiler's headers and in MNN's.
FROM compiler AS agent
RUN MKB_HOME=/opt/mkb mkb toolchain mnn-tree
ENV MKB_MNN_TREE=/opt/mkb/kits/mnn-tree
USER 10001
CMD ["mkb", "worker", "agent"]

FROM compiler AS builder
# For qemu-arm64 and the simulated cores.
RUN apt-get update && apt-get install --yes --no-install-recommends g++-aarch64-linux-gnu && rm -rf /var/lib/apt/lists/*
# Outside MKB_HOME, whose volume would keep an earlier image's kits.
ARG KITS="ndk mnn-android mnn-arm64 mnn-tree"
RUN MKB_HOME=/opt/mkb mkb toolchain $KITS && ln --symbolic /opt/mkb/kits /var/lib/mkb/kits
USER 10001
CMD ["mkb", "worker", "builder"]

FROM base AS device
# The runtime of the builder's AddressSanitizer, which finds the line of a crash.
RUN apt-get update && apt-get install --yes --no-install-recommends libasan8 && rm -rf /var/lib/apt/lists/*
USER 10001
CMD ["mkb", "worker", "device"]

# A device worker for the simulated cores. It compiles qemu's plugin and its own supervisor, but no kernel.
FROM compiler AS simulator
RUN apt-get update && apt-get install --yes --no-install-recommends libstdc++6-arm64-cross llvm-19 qemu-user \
    && rm -rf /var/lib/apt/lists/*
RUN MKB_HOME=/opt/mkb mkb toolchain mnn-arm64 && ln --symbolic /opt/mkb/kits /var/lib/mkb/kits
USER 10001
CMD ["mkb", "worker", "device", "--target", "sim:cortex-a715", "--target", "qemu-arm64"]

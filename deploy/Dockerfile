# One image for CPU and GPU hosts: the CUDA runtime is linked in, and the host brings the driver.
# Build it from the repository's root, as `./dev image` does, with BuildKit or buildah: Docker's
# legacy builder has no cache mounts, and would also run the stage that is not chosen.

ARG BASE_IMAGE=debian:bookworm-slim
ARG BUILDER_IMAGE=mambaorg/micromamba:2
# "source" compiles the programs. "prebuilt" takes them from the dist/ that `./dev dist` left.
ARG PROGRAMS=source

FROM ${BUILDER_IMAGE} AS source
USER root
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.cache \
    ./dev build && ./dev bazel shutdown \
    && ./dev bundle /dist out/bin/tensorand-server out/bin/tensorand

FROM scratch AS prebuilt
COPY dist /dist

FROM ${PROGRAMS} AS programs

FROM ${BASE_IMAGE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates openssl \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/tensorand --no-create-home tensorand \
    && install -d -m 700 -o tensorand -g tensorand /var/lib/tensorand /var/lib/tensorand/credentials
COPY --from=programs /dist /opt/tensorand
COPY LICENSE /opt/tensorand/
COPY deploy/entrypoint.sh /opt/tensorand/

ENV PATH=/opt/tensorand/bin:/usr/bin:/bin \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
    TENSORAND_SERVER_LISTEN=[::]:50051 \
    TENSORAND_SERVER_HEALTH_LISTEN=127.0.0.1:50052 \
    TENSORAND_SERVER_STATE=/var/lib/tensorand/state.db \
    TENSORAND_SERVER_TLS_CERT=/var/lib/tensorand/credentials/client/ca.pem \
    TENSORAND_SERVER_TLS_KEY=/var/lib/tensorand/credentials/key.pem \
    TENSORAND_SERVER_TOKENS=/var/lib/tensorand/credentials/tokens.json
# For the CLI, under `docker exec`.
ENV TENSORAND_TLS_CA=/var/lib/tensorand/credentials/client/ca.pem \
    TENSORAND_TOKEN_FILE=/var/lib/tensorand/credentials/client/token
LABEL org.opencontainers.image.title=Tensorand \
      org.opencontainers.image.description="A gRPC service that serves random tensors" \
      org.opencontainers.image.licenses=Apache-2.0

USER 10001:10001
VOLUME /var/lib/tensorand
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m CMD ["tensorand-server", "--check-health"]
ENTRYPOINT ["/opt/tensorand/entrypoint.sh"]

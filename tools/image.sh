# shellcheck shell=bash
# Builds the container image, as `tensorand`. Sourced by ./dev, whose arguments go to the builder:
# `--build-arg PROGRAMS=prebuilt` takes dist/ instead of compiling. IMAGE_BUILDER picks the builder.

builder=${IMAGE_BUILDER:-$(type -P docker buildah | head -n 1 || true)}
[[ -n $builder ]] || die "docker or buildah must be on PATH"
# Docker before 23 uses BuildKit only when asked, and buildah's usual format has no health check.
export DOCKER_BUILDKIT=1 BUILDAH_FORMAT=docker
# buildah does not see a stage that only an argument's default names. A later flag overrides this.
exec "$builder" build --file deploy/Dockerfile --tag tensorand --build-arg PROGRAMS=source "$@" .

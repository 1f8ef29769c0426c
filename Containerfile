# `tapetum serve` on a CPU, without root. docs/serving.md says how to build and run it.

FROM docker.io/library/debian:12-slim AS build
COPY . /source
RUN /source/scripts/build && strip /source/build/tapetum

FROM docker.io/library/debian:12-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates libcurl4 libfmt9 libhwy1 \
      libjpeg62-turbo libpng16-16 libssl3 libtiff6 libwebp7 libwebpdemux2 \
      liblzf1 libutf8proc2 libyaml-cpp0.7 libzip4 zlib1g \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --create-home tapetum \
 && install --directory --owner tapetum /models
COPY --from=build /source/build/tapetum /usr/local/bin/tapetum

# A number, so that Kubernetes can tell that it is not root.
USER 1000
ENV HF_HUB_CACHE=/models
# A model to download now, for an image that needs no network.
ARG MODEL=""
RUN if [ -n "$MODEL" ]; then tapetum pull "$MODEL"; fi

EXPOSE 20000
ENTRYPOINT ["tapetum", "serve", "--host", "0.0.0.0"]

# An agent's image. From the top of the checkout: docker build -f ops/packaging/Dockerfile -t rollway .

FROM debian:12 AS build
COPY . /src
RUN apt-get update -qq && apt-get install -qq --yes --no-install-recommends ca-certificates \
    && /src/ops/build && /src/ops/packaging/image-tree /src/build/bin/rollwayd /image \
    && chown 65532:65532 /image/var/lib/rollway

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENV ROLLWAY_DATA_DIR=/var/lib/rollway
VOLUME /var/lib/rollway
ENTRYPOINT ["/usr/bin/rollwayd"]

# From the top of the checkout:
#   docker build -f deploy/Dockerfile -t eshop .
#   docker build -f deploy/Dockerfile -t eshop-captures --target captures .
#   docker build -f deploy/Dockerfile -t eshop-trainer --target trainer [--build-arg DEVICE=cuda] .

FROM golang:1.26-bookworm AS source
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# A new volume takes its owner from the image's folder.
RUN install -d -o 65532 -g 65532 /root-fs/data && install -d -m 1777 /root-fs/tmp

FROM source AS build
RUN make bin/eshop

FROM source AS build-trainer
ARG DEVICE=cpu
RUN apt-get update && apt-get install -y --no-install-recommends unzip
# PyTorch has libtorch to download for x86-64 alone. Elsewhere the image holds only eshop, which trains trees itself.
RUN if [ "$(uname -m)" = x86_64 ] || [ "$DEVICE" != cpu ]; then \
      LIBTORCH_DEVICE=$DEVICE make install PREFIX=/opt/eshop; \
    else \
      make bin/eshop && install -D -t /opt/eshop/bin bin/eshop; \
    fi

FROM debian:bookworm-slim AS trainer
COPY --from=source /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=source /root-fs/ /
COPY --from=build-trainer /opt/eshop /opt/eshop
ENV PATH=/opt/eshop/bin:$PATH
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["eshop"]

FROM debian:bookworm-slim AS captures
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends tshark && rm -rf /var/lib/apt/lists/*
COPY --from=source /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=source /root-fs/ /
COPY --from=build /src/bin/eshop /usr/bin/eshop
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["/usr/bin/eshop"]

FROM scratch AS eshop
COPY --from=source /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=source /root-fs/ /
COPY --from=build /src/bin/eshop /usr/bin/eshop
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["/usr/bin/eshop"]

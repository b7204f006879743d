# The image for the heartbeat addon:
#   docker buildx build -f Containerfile --platform linux/amd64,linux/arm64 -t REGISTRY/runner:TAG --push .
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags=-w -o /runner ./cmd/runner

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /runner /runner
USER 65532:65532
ENTRYPOINT ["/runner"]

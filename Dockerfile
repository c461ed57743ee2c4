FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built

FROM debian:bookworm-slim
# git reads the skip lists; curl is for health checks.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 --create-home --home-dir /var/lib/gfxtriage gfxtriage
COPY --from=build /built/bin/gfxtriage /usr/local/bin/
USER 10001
WORKDIR /var/lib/gfxtriage
ENV GFXTRIAGE_DATA_DIR=/var/lib/gfxtriage
EXPOSE 8080
ENTRYPOINT ["gfxtriage"]
CMD ["serve", "--listen", "0.0.0.0:8080"]

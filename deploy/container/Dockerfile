# From the repository's root: docker build -f deploy/container/Dockerfile -t canplace .
FROM gcc:16-trixie AS build
WORKDIR /source
COPY . .
RUN make setup deb CC=gcc

FROM debian:trixie-slim
COPY --from=build /source/build/canplace_*.deb /tmp/
RUN useradd --uid 7477 --user-group --home-dir /var/lib/canplace --shell /usr/sbin/nologin canplace \
    && install -d -o canplace -g canplace -m 700 /var/lib/canplace \
    && apt-get update && apt-get install -y --no-install-recommends ca-certificates /tmp/canplace_*.deb \
    && rm -r /tmp/canplace_*.deb /var/lib/apt/lists/*
ENV CANPLACED_LISTEN=0.0.0.0:7477 CANPLACED_HTTP=0.0.0.0:9477 CANPLACED_DATA=/var/lib/canplace \
    CANPLACED_TOKEN_FILE=/run/secrets/tokens
USER 7477:7477
VOLUME /var/lib/canplace
EXPOSE 7477 9477
HEALTHCHECK --start-period=10m CMD ["bash", "-c", \
    "exec 3<>/dev/tcp/127.0.0.1/${CANPLACED_HTTP##*:} && printf 'GET /readyz HTTP/1.0\\r\\n\\r\\n' >&3 && head -n 1 <&3 | grep -q ' 200 '"]
ENTRYPOINT ["canplaced"]

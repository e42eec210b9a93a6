# The tuner with Java, for a CronJob. Build it in a clone of flink-tuner:
#   flink-tuner schedule --format dockerfile | docker build -t flink-tuner -f - .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS runtime
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless python3 libjemalloc2 tini hostname ca-certificates \
    && rm -rf /var/lib/apt/lists/*

FROM runtime AS build
# apache-flink has no wheel for Linux on arm64, so pip compiles its C extensions there.
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jdk-headless python3-venv gcc libc6-dev python3-dev
COPY . /source
RUN python3 -m venv /opt/flink-tuner \
    && /opt/flink-tuner/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM runtime
COPY --from=build /opt/flink-tuner /opt/flink-tuner
RUN useradd --uid 10001 --user-group tuner && install -d -o tuner -g tuner /data
ENV PATH=/opt/flink-tuner/bin:/usr/bin:/bin FLINK_TUNER_HOME=/data/home LANG=C.UTF-8
USER 10001
ENTRYPOINT ["tini", "--", "flink-tuner"]

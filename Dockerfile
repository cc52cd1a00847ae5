ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# An empty folder, which the image gets for the record.
WORKDIR /state
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY service service
RUN python -m venv --without-pip /opt/kueue-board \
    && python -m pip --python /opt/kueue-board/bin/python install --no-cache-dir --constraint constraints.txt '.[postgres]'

FROM ${BASE}
LABEL org.opencontainers.image.title="kueue-board" \
      org.opencontainers.image.description="What is waiting in Kueue, in what order, why, and for how long" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /opt/kueue-board /opt/kueue-board
COPY --from=build --chown=65532:65532 /state /var/lib/kueue-board
ENV PATH=/opt/kueue-board/bin:$PATH \
    XDG_STATE_HOME=/var/lib/kueue-board \
    PYTHONDONTWRITEBYTECODE=1 \
    PYTHONUNBUFFERED=1
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["kueue-board"]
# On this address the service starts only once --auth, or KUEUE_BOARD_AUTH, is chosen.
CMD ["serve", "--host", "0.0.0.0"]

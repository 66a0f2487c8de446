# From the project's root:  docker build -f deploy/Dockerfile -t fabinspect .
# For an NVIDIA GPU, add:   --build-arg 'EXTRAS=[cuda]'

FROM python:3.11-slim-bookworm AS build
# The cuda extra brings CUDA's libraries as wheels, and the host's container toolkit brings the driver.
ARG EXTRAS=""
WORKDIR /source
COPY pyproject.toml README.md ./
COPY agent agent
COPY training training
COPY exported_models exported_models
RUN python -m venv /opt/fabinspect && /opt/fabinspect/bin/pip install --no-cache-dir ".${EXTRAS}"

FROM python:3.11-slim-bookworm
# KLayout's wheel links to expat, which the slim image lacks.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --home-dir /var/lib/fabinspect --shell /usr/sbin/nologin fabinspect \
    && install -d -o fabinspect -g fabinspect -m 700 /var/lib/fabinspect /var/cache/fabinspect
COPY --from=build /opt/fabinspect /opt/fabinspect
ENV PATH="/opt/fabinspect/bin:${PATH}" \
    NUMBA_CACHE_DIR=/var/cache/fabinspect/numba \
    MPLCONFIGDIR=/var/cache/fabinspect/matplotlib \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
VOLUME ["/var/lib/fabinspect", "/var/cache/fabinspect"]
EXPOSE 8080
HEALTHCHECK --start-period=2m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["fabinspect"]
CMD ["run", "/etc/fabinspect/agent.toml"]

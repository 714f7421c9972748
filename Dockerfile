FROM python:3.14-slim-trixie AS build
RUN python -m venv /opt/sayso
WORKDIR /source
COPY requirements/run.txt requirements/
RUN /opt/sayso/bin/pip install --no-cache-dir --no-deps --requirement requirements/run.txt
COPY . .
RUN /opt/sayso/bin/pip install --no-cache-dir --no-deps .

FROM python:3.14-slim-trixie
RUN useradd --uid 10001 --create-home sayso && install -d -o sayso -m 700 /data
COPY --from=build /opt/sayso /opt/sayso
ENV PATH=/opt/sayso/bin:$PATH SAYSO_DATA_DIR=/data HF_HOME=/data/huggingface
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["sayso"]
CMD ["serve", "--host", "0.0.0.0"]

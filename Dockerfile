FROM python:3.11-slim

# Hugging Face Spaces run a container as user 1000.
RUN useradd --create-home --uid 1000 user
WORKDIR /app
COPY pyproject.toml README.md LICENSE ./
COPY src src
ARG EXTRAS=""
RUN pip install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}"
COPY server server

USER user
EXPOSE 8000
# A large corpus is indexed before the port opens.
HEALTHCHECK --interval=30s --timeout=5s --start-period=10m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=4); c.request('GET', '/health'); assert c.getresponse().status == 200"]
CMD ["searcharena", "serve", "--host", "0.0.0.0", "--port", "8000"]

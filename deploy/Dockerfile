# From the repository's root: docker build -f deploy/Dockerfile -t countersign .
FROM python:3.14-slim-trixie AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY approvals approvals
COPY audit audit
COPY static static
COPY templates templates
RUN python -m venv /opt/countersign && /opt/countersign/bin/pip install --no-cache-dir -c constraints.txt '.[redis]'

FROM python:3.14-slim-trixie
# For backup and restore. The client must be no older than the server. libseccomp confines previews.
RUN apt-get update && apt-get install -y --no-install-recommends postgresql-client-17 libseccomp2 && rm -r /var/lib/apt/lists \
    && useradd --system --uid 900 --home-dir /var/lib/countersign countersign \
    && install -d -o countersign -m 700 /var/lib/countersign
COPY --from=build /opt/countersign /opt/countersign
ENV PATH=/opt/countersign/bin:$PATH COUNTERSIGN_DATA_DIR=/var/lib/countersign
USER countersign
VOLUME /var/lib/countersign
EXPOSE 8000
ENTRYPOINT ["countersign"]
CMD ["serve", "--host", "0.0.0.0"]

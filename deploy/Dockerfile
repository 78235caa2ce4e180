# One image for the workers, the dashboard and the Slack bot. Build it from the repository's root:
#   docker build --file deploy/Dockerfile --tag doggedly .
# Agents and checks run inside it, so base an image of your own on it, with the tools that your projects need.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml README.md requirements.lock ./
COPY doggedly doggedly
RUN python -m venv /opt/doggedly \
    && /opt/doggedly/bin/pip install --no-cache-dir --constraint requirements.lock '.[all]'

FROM ${BASE}
# The fonts and libraries are for Graphviz, which draws the dashboard's graphs.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client tini \
        fontconfig-config fonts-dejavu-core libglib2.0-0 libx11-6 libxext6 libxrender1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --user-group --uid 10001 doggedly \
    && install --directory --owner=doggedly --group=doggedly /srv/hub
COPY --from=build /opt/doggedly /opt/doggedly
# Only the command is on PATH, so that a project's `python` and `pip` are not Doggedly's own.
RUN ln --symbolic /opt/doggedly/bin/doggedly /usr/local/bin/doggedly
ENV HOME=/home/doggedly DOGGEDLY_HOME=/home/doggedly/state
USER 10001:10001
WORKDIR /home/doggedly
# Agents leave orphans, which process 1 must reap.
ENTRYPOINT ["tini", "--", "doggedly"]
CMD ["--help"]

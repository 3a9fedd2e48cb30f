# Any image that has Python 3.11 or later as python3, with its venv module.
ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /build
COPY requirements.lock /source/
RUN /build/bin/pip wheel --quiet --require-hashes --wheel-dir /wheels -r /source/requirements.lock
COPY pyproject.toml README.md LICENSE /source/
COPY operator /source/operator
# With no index, pip can take only the locked wheels, and takes only those that the operator needs.
RUN python3 -m venv --without-pip /opt/nodepoolset \
    && /build/bin/pip wheel --quiet --no-index --find-links /wheels --no-deps -w /wheels /source \
    && /build/bin/pip --python /opt/nodepoolset/bin/python install --quiet \
        --no-index --find-links /wheels 'nodepoolset[aws,gke]'

FROM ${BASE_IMAGE}
COPY --from=build /opt/nodepoolset /opt/nodepoolset
ENV PATH=/opt/nodepoolset/bin:$PATH
USER 65532:65532
ENTRYPOINT ["nodepoolset"]
CMD ["run"]

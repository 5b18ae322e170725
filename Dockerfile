FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/segpanel \
 && /opt/segpanel/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[models,services]'

FROM python:3.11-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends fonts-dejavu-core \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --create-home segpanel \
 && install -d -o segpanel -m 700 /data
COPY --from=build /opt/segpanel /opt/segpanel
ENV PATH=/opt/segpanel/bin:$PATH SEGPANEL_DATA_DIR=/data
USER segpanel
# Where a relative path, as in `backup site.zip`, can be written.
WORKDIR /home/segpanel
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["segpanel"]
CMD ["serve", "--host", "0.0.0.0"]

# docker build -t askfirst .
# docker run -d --restart unless-stopped --stop-timeout 45 -v "$PWD":/data --user "$(id -u)" askfirst
FROM python:3.13-slim

COPY . /src
RUN pip install --no-cache-dir -c /src/constraints.txt "/src[all]" \
    && rm -r /src \
    && useradd --system --uid 10001 askfirst \
    && install -d -o askfirst /data

# askfirst.toml, .env, the tool files and the database.
VOLUME /data
WORKDIR /data
USER askfirst
ENTRYPOINT ["askfirst"]
CMD ["run"]

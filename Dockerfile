# One image runs every service and command.
FROM python:3.11.17-slim-bookworm AS build
WORKDIR /src
RUN python -m pip install --no-cache-dir uv==0.14.0 && python -m venv --without-pip /opt/search-o1
ENV VIRTUAL_ENV=/opt/search-o1 UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
# The dependencies have a layer of their own, which a change to the code leaves cached.
COPY pyproject.toml constraints.txt ./
RUN uv pip install --constraint constraints.txt --requirement pyproject.toml --extra otel
COPY README.md ./
COPY migrations migrations
COPY shared shared
COPY services services
RUN uv pip install --no-deps .

FROM python:3.11.17-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp search-o1
COPY --from=build /opt/search-o1 /opt/search-o1
ENV PATH=/opt/search-o1/bin:$PATH
USER 10001:10001
EXPOSE 8080
ENTRYPOINT ["search-o1"]
CMD ["--help"]

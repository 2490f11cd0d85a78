# From the top of the repository:
#   docker build -f packaging/container/Dockerfile -t fabricprobe:0.3.0 .

# To probe GPU memory, give a Debian 12 image that has the CUDA Toolkit's headers.
ARG BUILD_IMAGE=debian:12-slim

FROM ${BUILD_IMAGE} AS build
# Debian's compiler and CMake are too old. The flag makes conda-forge's compiler use Debian's libraries.
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
COPY --from=mambaorg/micromamba:2 /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
RUN micromamba create --yes --prefix /opt/tools --channel conda-forge gxx=16 cmake=4.4
ENV PATH=$PATH:/opt/tools/bin CFLAGS=--sysroot=/ CXXFLAGS=--sysroot=/
WORKDIR /source
COPY . .
RUN scripts/install-deps package && scripts/build && cpack --config build/CPackConfig.cmake -G DEB -B /packages

FROM debian:12-slim
COPY --from=build /packages/*.deb /tmp/
# The user has a fixed number, so that Kubernetes can tell that it is not root.
RUN useradd --uid 18520 --user-group --no-create-home --shell /usr/sbin/nologin fabricprobe \
 && install -d -o fabricprobe -g fabricprobe /var/lib/fabricprobe \
 && apt-get update && apt-get install --yes --no-install-recommends /tmp/*.deb \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/*
USER 18520:18520
EXPOSE 18520 18521
ENTRYPOINT ["fabricprobe"]
CMD ["serve"]

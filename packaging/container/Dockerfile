# From the top of the repository, on x86-64:
#   docker build -f packaging/container/Dockerfile -t fabricprobe:0.3.0 .       the image
#   docker build -f packaging/container/Dockerfile --target dist -o dist .      the packages
ARG DEBIAN=debian:13-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

FROM ${DEBIAN} AS tools
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY --from=micromamba /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/

FROM tools AS build
RUN micromamba create --yes --quiet --prefix /opt/cmake --channel conda-forge cmake=4.4 \
 && ln -s /opt/cmake/bin/cmake /opt/cmake/bin/cpack /usr/local/bin/
WORKDIR /source
COPY . .
ARG MACHINES="x86_64 aarch64"
RUN scripts/release $MACHINES

FROM scratch AS dist
COPY --from=build /source/dist/ /

# A container cannot use its host's rdma-core, and Debian's is too old for the newest NICs.
FROM tools AS parts
RUN micromamba create --yes --quiet --prefix /opt/rdma-core --channel conda-forge 'rdma-core>=61'
COPY --from=dist /*.tar.gz /tmp/
RUN mkdir /opt/fabricprobe \
 && tar --extract --strip-components=1 --directory /opt/fabricprobe --file /tmp/*-"$(uname -m)".tar.gz

FROM ${DEBIAN}
COPY --from=parts /opt/rdma-core /opt/rdma-core
COPY --from=parts /opt/fabricprobe /usr/local
# The user has a fixed number, so that Kubernetes can tell that it is not root.
RUN echo /opt/rdma-core/lib >/etc/ld.so.conf.d/rdma-core.conf && ldconfig \
 && useradd --uid 18520 --user-group --no-create-home --shell /usr/sbin/nologin fabricprobe \
 && install -d -o fabricprobe -g fabricprobe /var/lib/fabricprobe
USER 18520:18520
EXPOSE 18520 18521
ENTRYPOINT ["fabricprobe"]
CMD ["serve"]

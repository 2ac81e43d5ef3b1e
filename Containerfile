# The same image as `make image`, for those who have a container engine:
#   podman build --tag localhost/amvgpu .
# The first is Debian 12 or 13. The second has /bin/micromamba, since ROCm SMI comes from conda-forge.
ARG BASE=debian:12
ARG MICROMAMBA=mambaorg/micromamba:2
FROM $MICROMAMBA AS micromamba

FROM $BASE AS build
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates make
COPY . /source
RUN cd /source && make build TARGETS=product && scripts/setup rocm && scripts/images --root /image

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/local/bin:/usr/bin:/bin AMVGPU_SMI_LIBRARY=/opt/rocm/lib/librocm_smi64.so.1
ENTRYPOINT ["amvgpud"]

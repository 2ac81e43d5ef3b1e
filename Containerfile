# The same image as `make image`, for those who have a container engine:
#   podman build --tag localhost/amvgpu .
FROM debian:12 AS build
# ROCm SMI comes from conda-forge.
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates make
COPY . /source
RUN cd /source && make build && scripts/setup rocm && scripts/images --root /image

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/local/bin:/usr/bin:/bin AMVGPU_SMI_LIBRARY=/opt/rocm/lib/librocm_smi64.so.1
ENTRYPOINT ["amvgpud"]

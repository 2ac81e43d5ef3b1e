# A quarter of a GPU's compute units and 16 GiB of its memory.
# The image exists only in scripts/cluster. On real GPUs, use a ROCm image and your own command.
apiVersion: v1
kind: Pod
metadata:
  name: slice
spec:
  containers:
    - name: main
      image: localhost/hip-probe:1
      command: [probe, info, stream, malloc=12000, malloc=12000, hold]
      resources:
        limits:
          amd.com/gpu: 1
          amd.com/gpumem: 16384  # MiB
          amd.com/gpucores: 25   # percent

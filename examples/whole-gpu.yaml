# One GPU to itself, with no hook and no limits. It works in every mode.
apiVersion: v1
kind: Pod
metadata:
  name: whole-gpu
  annotations:
    amvgpu.io/use-partition: spx  # or, where cards are divided, a partition would do
spec:
  containers:
    - name: main
      image: localhost/hip-probe:1  # on real GPUs, any ROCm image
      command: [probe, count, total, hold]
      resources:
        limits:
          amd.com/gpu: 1

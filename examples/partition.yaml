# One hardware partition. First divide a card:
#   kubectl amvgpu partition NODE cpx --card ADDRESS
apiVersion: v1
kind: Pod
metadata:
  name: partition
  annotations:
    amvgpu.io/use-partition: cpx
spec:
  containers:
    - name: main
      image: localhost/hip-probe:1  # on real GPUs, any ROCm image
      command: [probe, count, total, hold]
      resources:
        limits:
          amd.com/gpu: 1

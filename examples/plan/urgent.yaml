# A pod of higher priority that wants a whole card.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 100
---
apiVersion: v1
kind: Pod
metadata: {name: urgent}
spec:
  priorityClassName: high
  containers:
    - name: main
      image: rocm/pytorch
      resources:
        limits: {amd.com/gpu: 1}

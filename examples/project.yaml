# Guarantees 1.5 GPUs to the namespace of the same name. Its pods can borrow more while GPUs are idle.
apiVersion: v1
kind: Namespace
metadata: {name: vision}
---
apiVersion: amvgpu.io/v1alpha1
kind: Project
metadata: {name: vision}
spec:
  description: Image models
  quota: {gpus: "1.5"}

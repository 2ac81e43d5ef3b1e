# An ensured share for the namespace of the same name.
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

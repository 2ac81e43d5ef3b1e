# Guarantees 1.5 GPUs to the namespace of the same name. While other GPUs are idle its pods can borrow
# more, up to 4 in all.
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
  limit: {gpus: "4"}

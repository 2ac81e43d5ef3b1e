apiVersion: v2
name: amvgpu
description: Shares AMD GPUs between Kubernetes pods
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"  # for the webhook's matchConditions

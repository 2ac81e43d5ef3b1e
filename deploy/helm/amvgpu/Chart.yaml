apiVersion: v2
name: amvgpu
description: Shares AMD GPUs between Kubernetes pods
type: application
version: &release 0.3.0
appVersion: *release
kubeVersion: ">=1.30.0-0"  # for the webhook's matchConditions

apiVersion: v2
name: tensorand
description: A gRPC service that serves random tensors
version: 0.1.0
kubeVersion: ">=1.27.0-0"

apiVersion: v2
name: scaleenv
description: Publishes a scaleenv policy's replica counts as a metric, for an HPA to follow
type: application
version: 0.2.0
appVersion: 0.2.0

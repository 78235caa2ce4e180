apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: activity-worker
spec:
  scaleTargetRef: {name: activity-worker}
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: temporal
      name: waiting
      metadata:
        endpointFromEnv: TEMPORAL_ADDRESS
        namespaceFromEnv: TEMPORAL_NAMESPACE
        taskQueue: doggedly.place
        queueTypes: activity
  advanced:
    # The backlog counts only the runs that have no worker. Averaged over the workers, as is the default, a short one
    # would shrink a pool that is full. This way any backlog adds workers, and only an empty one removes them.
    scalingModifiers: {formula: waiting * 2, target: "1", metricType: Value}
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          policies: [{type: Pods, value: 1, periodSeconds: 60}]
        # The worker that goes may be busy, and a session that moves starts a new conversation.
        scaleDown:
          stabilizationWindowSeconds: 3600
          policies: [{type: Pods, value: 1, periodSeconds: 900}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: workflow-worker
spec:
  scaleTargetRef: {name: workflow-worker}
  minReplicaCount: 2
  maxReplicaCount: 6
  triggers:
    - type: temporal
      metadata:
        endpointFromEnv: TEMPORAL_ADDRESS
        namespaceFromEnv: TEMPORAL_NAMESPACE
        taskQueue: doggedly
        queueTypes: workflow
        targetQueueSize: "10"

# Doggedly's own processes. Temporal, PostgreSQL and the git remote are yours: see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: doggedly
resources: [workflow-worker.yaml, activity-worker.yaml, dashboard.yaml]
patches:
  - path: pod.yaml
    target: {kind: Deployment}
images:
  - {name: doggedly, newName: doggedly, newTag: 0.2.0}
configMapGenerator:
  - name: doggedly
    literals:
      - TEMPORAL_ADDRESS=temporal-frontend.temporal:7233
      - TEMPORAL_NAMESPACE=default

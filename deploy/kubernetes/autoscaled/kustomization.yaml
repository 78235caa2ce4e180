# The base, with workers that follow the backlog. It needs KEDA 2.17 or later.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: doggedly
resources: [../base, scalers.yaml]

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - roles.yaml
  - service.yaml
  - redis.yaml
configMapGenerator:
  - name: visnyk
    literals:
      - VISNYK_LOG_LEVEL=info

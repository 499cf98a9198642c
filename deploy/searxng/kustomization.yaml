# Lets k8s/ share the settings file with compose.
configMapGenerator:
  - name: searxng
    files: [settings.yml]

"""`make check-deploy`: the manifests, the compose file, the image and the alerts, on real programs."""

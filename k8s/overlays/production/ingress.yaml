# For the cluster's default ingress class.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
spec:
  tls:
    - hosts: [forecast.example.org]
      secretName: api-tls
  rules:
    - host: forecast.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: api, port: {name: http}}

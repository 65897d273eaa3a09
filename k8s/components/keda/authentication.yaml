apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: kafka
spec:
  secretTargetRef:
    - {parameter: username, name: kafka, key: username}
    - {parameter: password, name: kafka, key: password}
    # For a broker with a private authority:
    # - {parameter: ca, name: certificates, key: kafka-ca.pem}

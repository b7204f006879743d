format: 1
description: Reports the cluster's version and nodes to a URL, every five minutes
namespace: runner-heartbeat

values:
  # Where you pushed the image that the Containerfile builds.
  image: ""
  url: ""
  # Sent as a bearer token, if given.
  token: ""
  clusterName: ""
  schedule: "*/5 * * * *"
  imagePullSecrets: []
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {cpu: 500m, memory: 256Mi}

refuse:
  - if: "{{ not values.image }}"
    because: the value image must name where you pushed runner's container image
  - if: "{{ (values.url or '') is not match('https?://[^/]') }}"
    because: the value url must be the http or https address that gets the reports

objects:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: runner-heartbeat
      labels: {pod-security.kubernetes.io/enforce: restricted}
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: heartbeat}
  # The address too may hold a secret.
  - apiVersion: v1
    kind: Secret
    metadata: {name: heartbeat}
    stringData:
      RUNNER_HEARTBEAT_URL: "{{ values.url }}"
      RUNNER_HEARTBEAT_TOKEN: "{{ (values.token or '') | string }}"
      RUNNER_HEARTBEAT_NAME: "{{ (values.clusterName or '') | string }}"

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: runner-heartbeat}
    rules:
      - {apiGroups: [""], resources: [nodes], verbs: [list]}
      # This namespace's UID is the cluster's id.
      - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: runner-heartbeat}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: runner-heartbeat}
    subjects: [{kind: ServiceAccount, name: heartbeat, namespace: runner-heartbeat}]

  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: heartbeat}
    spec:
      schedule: "{{ values.schedule }}"
      concurrencyPolicy: Forbid
      startingDeadlineSeconds: 120
      successfulJobsHistoryLimit: 1
      failedJobsHistoryLimit: 1
      jobTemplate:
        spec:
          # The next heartbeat is the retry.
          backoffLimit: 0
          activeDeadlineSeconds: 120
          template:
            spec:
              serviceAccountName: heartbeat
              restartPolicy: Never
              imagePullSecrets: "{{ values.imagePullSecrets or omit }}"
              securityContext:
                runAsNonRoot: true
                runAsUser: 65532
                runAsGroup: 65532
                seccompProfile: {type: RuntimeDefault}
              containers:
                - name: heartbeat
                  image: "{{ values.image }}"
                  args: [heartbeat]
                  envFrom: [{secretRef: {name: heartbeat}}]
                  resources: "{{ values.resources }}"
                  securityContext:
                    allowPrivilegeEscalation: false
                    readOnlyRootFilesystem: true
                    capabilities: {drop: [ALL]}

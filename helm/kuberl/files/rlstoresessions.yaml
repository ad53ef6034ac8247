# `make generate` writes this file from the models in api/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rlstoresessions.kuberl.dev
spec:
  group: kuberl.dev
  scope: Namespaced
  names:
    kind: RLStoreSession
    plural: rlstoresessions
    singular: rlstoresession
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Access
      type: string
      jsonPath: .spec.access
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Reason
      type: string
      jsonPath: .status.reason
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A short-lived pod through which the kuberl command reads or deletes stored runs. The command
          creates it.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              access:
                description: ReadRun serves the files of a run folder. ManageRuns lists the stored runs, and deletes
                  them.
                enum:
                - ReadRun
                - ManageRuns
                type: string
              dataStore:
                description: 'The store to reach. Default: the one in the Helm chart.'
                type: object
                properties:
                  volume:
                    description: Stores the run on a PersistentVolumeClaim, either an existing claim or a new one
                      named <name>-data. A local run uses a local folder instead.
                    type: object
                    properties:
                      size:
                        description: 'The size of the new PersistentVolumeClaim. Default: 1Gi.'
                        x-kubernetes-int-or-string: true
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                        minimum: 0
                      storageClassName:
                        description: 'The storage class of the new claim. Default: the cluster''s default storage
                          class.'
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      retention:
                        description: 'Whether to keep or delete the new claim when the experiment is deleted. Default:
                          Keep.'
                        enum:
                        - Keep
                        - Delete
                        type: string
                      claimName:
                        description: The name of an existing claim to use instead of a new one. KubeRL never deletes
                          this claim.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    x-kubernetes-validations:
                    - rule: '!has(self.claimName) || !(has(self.size) || has(self.storageClassName) || has(self.retention))'
                      message: claimName names an existing claim; size, storageClassName and retention are for a
                        new one
                  nfs:
                    description: Stores the run on an NFS server. A local run uses a local folder instead.
                    type: object
                    properties:
                      server:
                        description: The host name or IP address of the NFS server. The cluster's nodes must be
                          able to reach it.
                        type: string
                        maxLength: 261
                      path:
                        description: The exported folder, such as /exports/runs.
                        type: string
                        maxLength: 1024
                    required:
                    - server
                    - path
                    x-kubernetes-validations:
                    - rule: '!has(self.server) || self.server.matches(r''^(([A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\[[0-9A-Fa-f:]+\]))$'')'
                      message: server must be a host name or an IP address, with no scheme, port or path
                    - rule: self.path.startsWith('/') && !(self.path + '/').contains('/../')
                      message: path must start with / and must not contain a .. segment
                  s3:
                    description: Stores the run in a bucket on Amazon S3 or on a compatible server, such as MinIO.
                    type: object
                    properties:
                      endpoint:
                        description: The server's host or host:port, such as minio:9000 or s3.amazonaws.com.
                        type: string
                        maxLength: 261
                      bucket:
                        description: The name of the bucket, which must already exist.
                        type: string
                        maxLength: 63
                      prefix:
                        description: The folder in the bucket under which runs are stored, such as team-a/runs.
                        type: string
                        maxLength: 256
                      secure:
                        description: 'Whether to use HTTPS. Default: true.'
                        type: boolean
                        default: true
                      region:
                        description: 'The bucket''s region. Default: the region in an AWS endpoint''s name, or else
                          AWS_REGION. If neither is set, or the server rejects AWS_REGION, KubeRL asks the server.'
                        type: string
                        maxLength: 63
                      credentialsSecret:
                        description: The name of a Secret with the keys AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
                          and optionally AWS_SESSION_TOKEN.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      caSecret:
                        description: The name of a Secret whose ca.crt key holds the CA certificate to trust, in
                          PEM format.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      cloudIdentity:
                        description: 'Whether to get credentials from the AWS IAM role of the pod or the machine.
                          Default: false.'
                        type: boolean
                        default: false
                    required:
                    - endpoint
                    - bucket
                    x-kubernetes-validations:
                    - rule: '!has(self.endpoint) || self.endpoint.matches(r''^([^@]*)$'')'
                      message: endpoint must contain no user or password; put them in the credentialsSecret
                    - rule: '!has(self.endpoint) || self.endpoint.matches(r''^(([A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\[[0-9A-Fa-f:]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?)$'')'
                      message: endpoint must be a host or host:port, such as minio:9000, with no scheme or path;
                        `secure` chooses TLS
                    - rule: '!has(self.caSecret) || self.secure'
                      message: 'caSecret needs secure: true'
                    - rule: '!has(self.bucket) || self.bucket.matches(r''^([a-z0-9][-a-z0-9.]{1,61}[a-z0-9])$'')'
                      message: bucket must be 3 to 63 lower-case letters, digits, - and .; a folder goes in prefix
                    - rule: '!has(self.prefix) || self.prefix.matches(r''^(([-A-Za-z0-9_=][-A-Za-z0-9_=.]*(/[-A-Za-z0-9_=][-A-Za-z0-9_=.]*)*/?)?)$'')'
                      message: 'prefix must be like team-a/runs: letters, digits and -_=. with no leading /, and
                        no .. or other leading dot'
                    - rule: '!has(self.region) || self.region.matches(r''^([A-Za-z0-9]([-A-Za-z0-9_]*[A-Za-z0-9])?)$'')'
                      message: region must be a name such as eu-west-1
                    - rule: '!has(self.credentialsSecret) || !self.cloudIdentity'
                      message: set either credentialsSecret or cloudIdentity, not both
                  redis:
                    description: Stores the run in a Redis database. The server must persist its data and must not
                      evict keys.
                    type: object
                    properties:
                      address:
                        description: The host or host:port of the Redis primary. The usual port is 6379.
                        type: string
                        maxLength: 261
                      database:
                        description: 'The number of the Redis database. Default: 0.'
                        type: integer
                        maximum: 2147483647
                        minimum: 0
                        default: 0
                        format: int64
                      tls:
                        description: 'Whether to use TLS. Default: false.'
                        type: boolean
                        default: false
                      caSecret:
                        description: The name of a Secret whose ca.crt key holds the CA certificate to trust, in
                          PEM format.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      credentialsSecret:
                        description: The name of a Secret with the keys REDIS_PASSWORD and optionally REDIS_USERNAME.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      channel:
                        description: A Pub/Sub channel on which to publish a JSON message for each new checkpoint.
                        type: string
                        minLength: 1
                        maxLength: 256
                    required:
                    - address
                    x-kubernetes-validations:
                    - rule: '!has(self.address) || self.address.matches(r''^([^@]*)$'')'
                      message: address must contain no user or password; put them in the credentialsSecret
                    - rule: '!has(self.address) || self.address.matches(r''^(([A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\[[0-9A-Fa-f:]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?)$'')'
                      message: address must be a host or host:port, such as redis:6379, with no scheme or path;
                        `tls` chooses TLS
                    - rule: '!has(self.caSecret) || self.tls'
                      message: 'caSecret needs tls: true'
                x-kubernetes-validations:
                - rule: '[has(self.volume), has(self.nfs), has(self.s3), has(self.redis)].exists_one(given, given)'
                  message: 'needs exactly one of: volume, nfs, s3, redis'
              image:
                description: 'A trainer image. Default: the one in the Helm chart.'
                type: string
                maxLength: 512
              env:
                description: The trainer's environment variables.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: The name of the environment variable.
                      type: string
                      maxLength: 253
                      pattern: ^[ -<>-~]+$
                    value:
                      description: The value of the environment variable.
                      type: string
                    valueFrom:
                      description: Where to read the value from, instead of giving it in value.
                      type: object
                      properties:
                        secretKeyRef:
                          description: Takes the value from a key of a Secret.
                          type: object
                          properties:
                            name:
                              description: The name of the object, which must be in the experiment's namespace.
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            optional:
                              description: Whether the pod may start if the object or key does not exist.
                              type: boolean
                            key:
                              description: The key to read.
                              type: string
                              minLength: 1
                              maxLength: 253
                          required:
                          - name
                          - key
                        configMapKeyRef:
                          description: Takes the value from a key of a ConfigMap.
                          type: object
                          properties:
                            name:
                              description: The name of the object, which must be in the experiment's namespace.
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            optional:
                              description: Whether the pod may start if the object or key does not exist.
                              type: boolean
                            key:
                              description: The key to read.
                              type: string
                              minLength: 1
                              maxLength: 253
                          required:
                          - name
                          - key
                        fieldRef:
                          description: Takes the value from a field of the pod.
                          type: object
                          properties:
                            fieldPath:
                              description: A field of the pod, such as metadata.name.
                              type: string
                              maxLength: 512
                            apiVersion:
                              description: The API version that fieldPath refers to.
                              type: string
                              maxLength: 64
                          required:
                          - fieldPath
                        resourceFieldRef:
                          description: Takes the value from one of the container's resource requests or limits.
                          type: object
                          properties:
                            resource:
                              description: A resource of the container, such as limits.cpu.
                              type: string
                              maxLength: 253
                            divisor:
                              description: The unit in which the value is given, such as 1Mi.
                              x-kubernetes-preserve-unknown-fields: true
                              pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                              minimum: 0
                          required:
                          - resource
                      x-kubernetes-validations:
                      - rule: '[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef), has(self.resourceFieldRef)].exists_one(given,
                          given)'
                        message: 'needs exactly one of: secretKeyRef, configMapKeyRef, fieldRef, resourceFieldRef'
                  required:
                  - name
                  x-kubernetes-validations:
                  - rule: '!(has(self.value) && has(self.valueFrom))'
                    message: takes value or valueFrom, not both
                maxItems: 256
              envFrom:
                description: The trainer's sources of variables.
                type: array
                items:
                  type: object
                  properties:
                    secretRef:
                      description: A Secret whose keys become environment variables.
                      type: object
                      properties:
                        name:
                          description: The name of the object, which must be in the experiment's namespace.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        optional:
                          description: Whether the pod may start if the object or key does not exist.
                          type: boolean
                      required:
                      - name
                    configMapRef:
                      description: A ConfigMap whose keys become environment variables.
                      type: object
                      properties:
                        name:
                          description: The name of the object, which must be in the experiment's namespace.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        optional:
                          description: Whether the pod may start if the object or key does not exist.
                          type: boolean
                      required:
                      - name
                    prefix:
                      description: A prefix to add to the name of each variable.
                      type: string
                      maxLength: 253
                  x-kubernetes-validations:
                  - rule: '[has(self.secretRef), has(self.configMapRef)].exists_one(given, given)'
                    message: 'needs exactly one of: secretRef, configMapRef'
                maxItems: 64
              serviceAccountName:
                description: The trainer's service account.
                type: string
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
              imagePullSecrets:
                description: The Secrets to pull with.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: The name of the object, which must be in the experiment's namespace.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  required:
                  - name
                maxItems: 64
              resources:
                description: The trainer's resources. The pod gets only their limits.
                type: object
                properties:
                  requests:
                    description: The resources that the scheduler reserves for the container, such as cpu and memory.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                      minimum: 0
                  limits:
                    description: The maximum amount of each resource that the container may use.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                      minimum: 0
              podTemplate:
                description: The trainer's pod template.
                type: object
                properties:
                  metadata:
                    description: The pod's labels and annotations.
                    type: object
                    properties:
                      labels:
                        description: Labels to add to the pod.
                        type: object
                        additionalProperties:
                          type: string
                      annotations:
                        description: Annotations to add to the pod.
                        type: object
                        additionalProperties:
                          type: string
                  spec:
                    description: Fields to merge into the pod's spec, such as nodeSelector. KubeRL's container is
                      named trainer in the trainer pod and in a learner pod, and worker in a worker pod.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
              caAsFile:
                description: 'Whether to mount the store''s caSecret as a file. Default: false.'
                type: boolean
                default: false
              nodeName:
                description: The node on which a running trainer has the volume.
                type: string
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            required:
            - access
            description: The store, and how a trainer reaches it.
          status:
            type: object
            properties:
              dataStore:
                description: The store that the session reaches.
                type: object
                properties:
                  volume:
                    description: Stores the run on a PersistentVolumeClaim, either an existing claim or a new one
                      named <name>-data. A local run uses a local folder instead.
                    type: object
                    properties:
                      size:
                        description: 'The size of the new PersistentVolumeClaim. Default: 1Gi.'
                        x-kubernetes-int-or-string: true
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                        minimum: 0
                      storageClassName:
                        description: 'The storage class of the new claim. Default: the cluster''s default storage
                          class.'
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      retention:
                        description: 'Whether to keep or delete the new claim when the experiment is deleted. Default:
                          Keep.'
                        enum:
                        - Keep
                        - Delete
                        type: string
                      claimName:
                        description: The name of an existing claim to use instead of a new one. KubeRL never deletes
                          this claim.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    x-kubernetes-validations:
                    - rule: '!has(self.claimName) || !(has(self.size) || has(self.storageClassName) || has(self.retention))'
                      message: claimName names an existing claim; size, storageClassName and retention are for a
                        new one
                  nfs:
                    description: Stores the run on an NFS server. A local run uses a local folder instead.
                    type: object
                    properties:
                      server:
                        description: The host name or IP address of the NFS server. The cluster's nodes must be
                          able to reach it.
                        type: string
                        maxLength: 261
                      path:
                        description: The exported folder, such as /exports/runs.
                        type: string
                        maxLength: 1024
                    required:
                    - server
                    - path
                    x-kubernetes-validations:
                    - rule: '!has(self.server) || self.server.matches(r''^(([A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\[[0-9A-Fa-f:]+\]))$'')'
                      message: server must be a host name or an IP address, with no scheme, port or path
                    - rule: self.path.startsWith('/') && !(self.path + '/').contains('/../')
                      message: path must start with / and must not contain a .. segment
                  s3:
                    description: Stores the run in a bucket on Amazon S3 or on a compatible server, such as MinIO.
                    type: object
                    properties:
                      endpoint:
                        description: The server's host or host:port, such as minio:9000 or s3.amazonaws.com.
                        type: string
                        maxLength: 261
                      bucket:
                        description: The name of the bucket, which must already exist.
                        type: string
                        maxLength: 63
                      prefix:
                        description: The folder in the bucket under which runs are stored, such as team-a/runs.
                        type: string
                        maxLength: 256
                      secure:
                        description: 'Whether to use HTTPS. Default: true.'
                        type: boolean
                        default: true
                      region:
                        description: 'The bucket''s region. Default: the region in an AWS endpoint''s name, or else
                          AWS_REGION. If neither is set, or the server rejects AWS_REGION, KubeRL asks the server.'
                        type: string
                        maxLength: 63
                      credentialsSecret:
                        description: The name of a Secret with the keys AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
                          and optionally AWS_SESSION_TOKEN.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      caSecret:
                        description: The name of a Secret whose ca.crt key holds the CA certificate to trust, in
                          PEM format.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      cloudIdentity:
                        description: 'Whether to get credentials from the AWS IAM role of the pod or the machine.
                          Default: false.'
                        type: boolean
                        default: false
                    required:
                    - endpoint
                    - bucket
                    x-kubernetes-validations:
                    - rule: '!has(self.endpoint) || self.endpoint.matches(r''^([^@]*)$'')'
                      message: endpoint must contain no user or password; put them in the credentialsSecret
                    - rule: '!has(self.endpoint) || self.endpoint.matches(r''^(([A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\[[0-9A-Fa-f:]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?)$'')'
                      message: endpoint must be a host or host:port, such as minio:9000, with no scheme or path;
                        `secure` chooses TLS
                    - rule: '!has(self.caSecret) || self.secure'
                      message: 'caSecret needs secure: true'
                    - rule: '!has(self.bucket) || self.bucket.matches(r''^([a-z0-9][-a-z0-9.]{1,61}[a-z0-9])$'')'
                      message: bucket must be 3 to 63 lower-case letters, digits, - and .; a folder goes in prefix
                    - rule: '!has(self.prefix) || self.prefix.matches(r''^(([-A-Za-z0-9_=][-A-Za-z0-9_=.]*(/[-A-Za-z0-9_=][-A-Za-z0-9_=.]*)*/?)?)$'')'
                      message: 'prefix must be like team-a/runs: letters, digits and -_=. with no leading /, and
                        no .. or other leading dot'
                    - rule: '!has(self.region) || self.region.matches(r''^([A-Za-z0-9]([-A-Za-z0-9_]*[A-Za-z0-9])?)$'')'
                      message: region must be a name such as eu-west-1
                    - rule: '!has(self.credentialsSecret) || !self.cloudIdentity'
                      message: set either credentialsSecret or cloudIdentity, not both
                  redis:
                    description: Stores the run in a Redis database. The server must persist its data and must not
                      evict keys.
                    type: object
                    properties:
                      address:
                        description: The host or host:port of the Redis primary. The usual port is 6379.
                        type: string
                        maxLength: 261
                      database:
                        description: 'The number of the Redis database. Default: 0.'
                        type: integer
                        maximum: 2147483647
                        minimum: 0
                        default: 0
                        format: int64
                      tls:
                        description: 'Whether to use TLS. Default: false.'
                        type: boolean
                        default: false
                      caSecret:
                        description: The name of a Secret whose ca.crt key holds the CA certificate to trust, in
                          PEM format.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      credentialsSecret:
                        description: The name of a Secret with the keys REDIS_PASSWORD and optionally REDIS_USERNAME.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      channel:
                        description: A Pub/Sub channel on which to publish a JSON message for each new checkpoint.
                        type: string
                        minLength: 1
                        maxLength: 256
                    required:
                    - address
                    x-kubernetes-validations:
                    - rule: '!has(self.address) || self.address.matches(r''^([^@]*)$'')'
                      message: address must contain no user or password; put them in the credentialsSecret
                    - rule: '!has(self.address) || self.address.matches(r''^(([A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\[[0-9A-Fa-f:]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?)$'')'
                      message: address must be a host or host:port, such as redis:6379, with no scheme or path;
                        `tls` chooses TLS
                    - rule: '!has(self.caSecret) || self.tls'
                      message: 'caSecret needs tls: true'
                x-kubernetes-validations:
                - rule: '[has(self.volume), has(self.nfs), has(self.s3), has(self.redis)].exists_one(given, given)'
                  message: 'needs exactly one of: volume, nfs, s3, redis'
              pod:
                description: The name of the pod, once it has been created.
                type: string
              reason:
                description: Why there is no pod, as one CamelCase word.
                type: string
              message:
                description: Why there is no pod, and what to do.
                type: string
            description: The current state, as observed by the operator.
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 48 && self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
          message: name must start with a letter, contain only a-z, 0-9 and '-', end with a letter or digit, and
            have at most 48 characters

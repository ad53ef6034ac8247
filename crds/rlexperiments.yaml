# `make generate` writes this file from the models in api/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rlexperiments.kuberl.dev
spec:
  group: kuberl.dev
  scope: Namespaced
  names:
    kind: RLExperiment
    plural: rlexperiments
    singular: rlexperiment
    shortNames:
    - rlexp
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Steps
      type: integer
      jsonPath: .status.progress.steps
    - name: Return
      type: number
      jsonPath: .status.progress.meanReturn
    - name: Workers
      type: integer
      jsonPath: .status.workers
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.workers.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    schema:
      openAPIV3Schema:
        description: 'One reinforcement-learning run: a trainer, its rollout workers and a data store.'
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
              seed:
                description: 'Seeds the weights, the environments and the actions. Default: 0.'
                type: integer
                maximum: 4294967295
                minimum: 0
                default: 0
                format: int64
              environment:
                description: The problem to learn.
                type: object
                properties:
                  id:
                    description: Whatever gymnasium.make takes.
                    type: string
                    minLength: 1
                    maxLength: 256
                  kwargs:
                    description: Keyword arguments for the environment.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  maxEpisodeSteps:
                    description: 'Truncates episodes at this length. Default: the environment''s own limit.'
                    type: integer
                    maximum: 9007199254740992
                    minimum: 1
                    format: int64
                required:
                - id
              agent:
                description: The algorithm, with its settings.
                type: object
                properties:
                  ppo:
                    description: Proximal policy optimization, with a clipped objective.
                    type: object
                    properties:
                      stepsPerUpdate:
                        description: 'Steps collected for each update, over all workers, however many are alive.
                          Default: 2048.'
                        type: integer
                        maximum: 4194304
                        minimum: 2
                        default: 2048
                        format: int64
                      minibatchSize:
                        description: 'Steps in each gradient step. Default: 64.'
                        type: integer
                        maximum: 4194304
                        minimum: 2
                        default: 64
                        format: int64
                      epochs:
                        description: 'Passes over the collected steps in each update. Default: 10.'
                        type: integer
                        maximum: 1000
                        minimum: 1
                        default: 10
                        format: int64
                      learningRate:
                        description: 'Adam''s step size. Default: 0.0003.'
                        type: number
                        exclusiveMinimum: true
                        default: 0.0003
                        minimum: 0
                      discount:
                        description: 'The weight of a reward one step later (gamma). Default: 0.99.'
                        type: number
                        maximum: 1
                        minimum: 0
                        default: 0.99
                      gaeLambda:
                        description: 'Trades bias (0) against variance (1) in the advantages. Default: 0.95.'
                        type: number
                        maximum: 1
                        minimum: 0
                        default: 0.95
                      clipRange:
                        description: 'How far an action''s probability ratio may move from 1. Default: 0.2.'
                        type: number
                        exclusiveMinimum: true
                        default: 0.2
                        minimum: 0
                      entropyCoefficient:
                        description: 'The weight of the entropy bonus in the loss. Default: 0.0.'
                        type: number
                        minimum: 0
                        default: 0.0
                      valueCoefficient:
                        description: 'The weight of the value error in the loss. Default: 0.5.'
                        type: number
                        minimum: 0
                        default: 0.5
                      maxGradientNorm:
                        description: 'Longer gradients are scaled down to this norm. Default: 0.5.'
                        type: number
                        exclusiveMinimum: true
                        default: 0.5
                        minimum: 0
                      normalizeAdvantages:
                        description: 'Standardises the advantages of each minibatch. Default: true.'
                        type: boolean
                        default: true
                      initialLogStd:
                        description: 'For Box actions: the logarithm of the noise''s deviation at the start. Default:
                          0.0.'
                        type: number
                        maximum: 2
                        minimum: -20
                        default: 0.0
                      schedules:
                        description: Settings that move linearly during the run.
                        type: object
                        properties:
                          learningRate:
                            description: Moves learningRate.
                            type: object
                            properties:
                              to:
                                description: The value at the end. The start is the setting's own value.
                                type: number
                                minimum: 0
                              overSteps:
                                description: 'The length in steps. Default: stop.steps as it is when the run first
                                  starts.'
                                type: integer
                                maximum: 9007199254740992
                                minimum: 1
                                format: int64
                            required:
                            - to
                          clipRange:
                            description: Moves clipRange.
                            type: object
                            properties:
                              to:
                                description: The value at the end. The start is the setting's own value.
                                type: number
                                minimum: 0
                              overSteps:
                                description: 'The length in steps. Default: stop.steps as it is when the run first
                                  starts.'
                                type: integer
                                maximum: 9007199254740992
                                minimum: 1
                                format: int64
                            required:
                            - to
                          entropyCoefficient:
                            description: Moves entropyCoefficient.
                            type: object
                            properties:
                              to:
                                description: The value at the end. The start is the setting's own value.
                                type: number
                                minimum: 0
                              overSteps:
                                description: 'The length in steps. Default: stop.steps as it is when the run first
                                  starts.'
                                type: integer
                                maximum: 9007199254740992
                                minimum: 1
                                format: int64
                            required:
                            - to
                        default: {}
                    x-kubernetes-validations:
                    - rule: self.minibatchSize <= self.stepsPerUpdate
                      message: minibatchSize cannot be larger than stepsPerUpdate
                x-kubernetes-validations:
                - rule: '[has(self.ppo)].exists_one(given, given)'
                  message: 'needs exactly one of: ppo'
              network:
                description: The layers between observation and action.
                type: object
                properties:
                  hidden:
                    description: 'The width of each dense layer. Default: the agent''s; [64, 64] for PPO.'
                    type: array
                    items:
                      type: integer
                      maximum: 16384
                      minimum: 1
                      format: int64
                    maxItems: 32
                  activation:
                    description: 'The function after each dense layer. Default: the agent''s; tanh for PPO.'
                    enum:
                    - tanh
                    - relu
                    type: string
                default: {}
              rollouts:
                description: How collecting and learning take turns.
                type: object
                properties:
                  mode:
                    description: 'Sync collects, then learns. Pipelined collects the next batch while learning,
                      with a policy exactly one version behind. Default: Sync.'
                    enum:
                    - Sync
                    - Pipelined
                    type: string
                    default: Sync
                default: {}
              workers:
                description: The processes that play the environment.
                type: object
                properties:
                  replicas:
                    description: 'Worker pods, or local processes. With 0, one runs in the trainer''s pod. Default:
                      1.'
                    type: integer
                    maximum: 1024
                    minimum: 0
                    default: 1
                    format: int64
                  envsPerWorker:
                    description: 'Environments that each worker steps with one forward pass. Default: 8.'
                    type: integer
                    maximum: 1024
                    minimum: 1
                    default: 8
                    format: int64
                  resources:
                    description: The resources of each worker pod.
                    type: object
                    properties:
                      requests:
                        description: What the scheduler reserves, by resource.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                          minimum: 0
                      limits:
                        description: What the container may use, by resource.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                          minimum: 0
                  podTemplate:
                    description: A strategic merge patch for each worker pod.
                    type: object
                    properties:
                      metadata:
                        description: The pod's labels and annotations.
                        type: object
                        properties:
                          labels:
                            description: Labels to add.
                            type: object
                            additionalProperties:
                              type: string
                          annotations:
                            description: Annotations to add.
                            type: object
                            additionalProperties:
                              type: string
                      spec:
                        description: Part of a pod's spec. KubeRL's own container is called trainer, or worker.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                default: {}
              trainer:
                description: The process that learns.
                type: object
                properties:
                  resources:
                    description: The resources of the trainer pod.
                    type: object
                    properties:
                      requests:
                        description: What the scheduler reserves, by resource.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                          minimum: 0
                      limits:
                        description: What the container may use, by resource.
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                          minimum: 0
                  podTemplate:
                    description: A strategic merge patch for the trainer pod.
                    type: object
                    properties:
                      metadata:
                        description: The pod's labels and annotations.
                        type: object
                        properties:
                          labels:
                            description: Labels to add.
                            type: object
                            additionalProperties:
                              type: string
                          annotations:
                            description: Annotations to add.
                            type: object
                            additionalProperties:
                              type: string
                      spec:
                        description: Part of a pod's spec. KubeRL's own container is called trainer, or worker.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                default: {}
              dataStore:
                description: 'Where the run folder is kept. Default: the chart''s, or else {volume: {}}.'
                type: object
                properties:
                  volume:
                    description: 'A PersistentVolumeClaim: a new one, <name>-data, or an existing one. Locally:
                      a folder.'
                    type: object
                    properties:
                      size:
                        description: 'The size of the new claim. Default: 1Gi.'
                        x-kubernetes-int-or-string: true
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                        minimum: 0
                      storageClassName:
                        description: 'The class of the new claim. Default: the cluster''s.'
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      retention:
                        description: 'What becomes of the new claim when the experiment is deleted. Default: Keep.'
                        enum:
                        - Keep
                        - Delete
                        type: string
                      claimName:
                        description: An existing claim to use instead of a new one. It is never deleted.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    x-kubernetes-validations:
                    - rule: '!has(self.claimName) || !(has(self.size) || has(self.storageClassName) || has(self.retention))'
                      message: claimName names an existing claim; size, storageClassName and retention are for a
                        new one
                  nfs:
                    description: 'A folder on an NFS server. Locally: a folder.'
                    type: object
                    properties:
                      server:
                        description: The server's host name or IP address, as the nodes reach it.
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
                      message: path must start with / and hold no ..
                  s3:
                    description: A bucket of S3 or of a compatible server, such as MinIO.
                    type: object
                    properties:
                      endpoint:
                        description: The host or host:port, such as minio:9000 or s3.amazonaws.com.
                        type: string
                        maxLength: 261
                      bucket:
                        description: A bucket that exists.
                        type: string
                        maxLength: 63
                      prefix:
                        description: A folder in the bucket, such as team-a/runs.
                        type: string
                        maxLength: 256
                      secure:
                        description: 'Whether to use HTTPS. Default: true.'
                        type: boolean
                        default: true
                      region:
                        description: 'The bucket''s region. Default: AWS_REGION, or else the server is asked.'
                        type: string
                        maxLength: 63
                      credentialsSecret:
                        description: A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      caSecret:
                        description: A Secret whose ca.crt is the CA to trust, as PEM.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      cloudIdentity:
                        description: 'Whether to take keys from the pod''s or the machine''s AWS role. Default:
                          false.'
                        type: boolean
                        default: false
                    required:
                    - endpoint
                    - bucket
                    x-kubernetes-validations:
                    - rule: '!has(self.endpoint) || self.endpoint.matches(r''^([^@]*)$'')'
                      message: endpoint must hold no user or password; put them in the Secret of credentialsSecret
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
                      message: takes its keys from credentialsSecret or from cloudIdentity, not both
                  redis:
                    description: A Redis database, which must persist its data and evict nothing.
                    type: object
                    properties:
                      address:
                        description: The primary's host or host:port. The usual port is 6379.
                        type: string
                        maxLength: 261
                      database:
                        description: 'The database''s number. Default: 0.'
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
                        description: A Secret whose ca.crt is the CA to trust, as PEM.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      credentialsSecret:
                        description: A Secret with REDIS_PASSWORD and perhaps REDIS_USERNAME.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      channel:
                        description: A channel on which each new checkpoint is announced, as JSON.
                        type: string
                        minLength: 1
                        maxLength: 256
                    required:
                    - address
                    x-kubernetes-validations:
                    - rule: '!has(self.address) || self.address.matches(r''^([^@]*)$'')'
                      message: address must hold no user or password; put them in the Secret of credentialsSecret
                    - rule: '!has(self.address) || self.address.matches(r''^(([A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\[[0-9A-Fa-f:]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?)$'')'
                      message: address must be a host or host:port, such as redis:6379, with no scheme or path;
                        `tls` chooses TLS
                    - rule: '!has(self.caSecret) || self.tls'
                      message: 'caSecret needs tls: true'
                x-kubernetes-validations:
                - rule: '[has(self.volume), has(self.nfs), has(self.s3), has(self.redis)].exists_one(given, given)'
                  message: 'needs exactly one of: volume, nfs, s3, redis'
              checkpoints:
                description: Snapshots that a run resumes from.
                type: object
                properties:
                  every:
                    description: 'When to write one, besides at the end and on SIGTERM. Default: {seconds: 60}.'
                    type: object
                    properties:
                      steps:
                        description: Each time this many more steps have been taken.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      episodes:
                        description: Each time this many more episodes have ended.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      updates:
                        description: Each time the learner has made this many more updates.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      seconds:
                        description: Each time this many more seconds have been trained.
                        type: number
                        exclusiveMinimum: true
                        minimum: 0
                    x-kubernetes-validations:
                    - rule: '[has(self.steps), has(self.episodes), has(self.updates), has(self.seconds)].exists_one(given,
                        given)'
                      message: 'needs exactly one of: steps, episodes, updates, seconds'
                  keep:
                    description: 'How many of the newest to keep. The best is always kept. Default: 3.'
                    type: integer
                    maximum: 1000
                    minimum: 1
                    default: 3
                    format: int64
                  keepEvery:
                    description: Also keeps the first checkpoint of each such interval.
                    type: object
                    properties:
                      steps:
                        description: Each time this many more steps have been taken.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      episodes:
                        description: Each time this many more episodes have ended.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      updates:
                        description: Each time the learner has made this many more updates.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      seconds:
                        description: Each time this many more seconds have been trained.
                        type: number
                        exclusiveMinimum: true
                        minimum: 0
                    x-kubernetes-validations:
                    - rule: '[has(self.steps), has(self.episodes), has(self.updates), has(self.seconds)].exists_one(given,
                        given)'
                      message: 'needs exactly one of: steps, episodes, updates, seconds'
                default: {}
              initFrom:
                description: Starts from another run's checkpoint.
                type: object
                properties:
                  run:
                    description: The other experiment's status.runFolder. Locally also a folder or a store's URL.
                    type: string
                    minLength: 1
                    maxLength: 1024
                  checkpoint:
                    description: 'best, latest or a checkpoint''s name. Default: best.'
                    type: string
                    minLength: 1
                    maxLength: 64
                    default: best
                  restore:
                    description: 'Weights starts a new run from the other''s policy. All carries the other run on,
                      with its counters and optimizer; stop.steps is then the total. Default: Weights.'
                    enum:
                    - Weights
                    - All
                    type: string
                    default: Weights
                  dataStore:
                    description: 'Where that run is kept. Default: as this one.'
                    type: object
                    properties:
                      volume:
                        description: 'A PersistentVolumeClaim: a new one, <name>-data, or an existing one. Locally:
                          a folder.'
                        type: object
                        properties:
                          size:
                            description: 'The size of the new claim. Default: 1Gi.'
                            x-kubernetes-int-or-string: true
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            minimum: 0
                          storageClassName:
                            description: 'The class of the new claim. Default: the cluster''s.'
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          retention:
                            description: 'What becomes of the new claim when the experiment is deleted. Default:
                              Keep.'
                            enum:
                            - Keep
                            - Delete
                            type: string
                          claimName:
                            description: An existing claim to use instead of a new one. It is never deleted.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        x-kubernetes-validations:
                        - rule: '!has(self.claimName) || !(has(self.size) || has(self.storageClassName) || has(self.retention))'
                          message: claimName names an existing claim; size, storageClassName and retention are for
                            a new one
                      nfs:
                        description: 'A folder on an NFS server. Locally: a folder.'
                        type: object
                        properties:
                          server:
                            description: The server's host name or IP address, as the nodes reach it.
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
                          message: path must start with / and hold no ..
                      s3:
                        description: A bucket of S3 or of a compatible server, such as MinIO.
                        type: object
                        properties:
                          endpoint:
                            description: The host or host:port, such as minio:9000 or s3.amazonaws.com.
                            type: string
                            maxLength: 261
                          bucket:
                            description: A bucket that exists.
                            type: string
                            maxLength: 63
                          prefix:
                            description: A folder in the bucket, such as team-a/runs.
                            type: string
                            maxLength: 256
                          secure:
                            description: 'Whether to use HTTPS. Default: true.'
                            type: boolean
                            default: true
                          region:
                            description: 'The bucket''s region. Default: AWS_REGION, or else the server is asked.'
                            type: string
                            maxLength: 63
                          credentialsSecret:
                            description: A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          caSecret:
                            description: A Secret whose ca.crt is the CA to trust, as PEM.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          cloudIdentity:
                            description: 'Whether to take keys from the pod''s or the machine''s AWS role. Default:
                              false.'
                            type: boolean
                            default: false
                        required:
                        - endpoint
                        - bucket
                        x-kubernetes-validations:
                        - rule: '!has(self.endpoint) || self.endpoint.matches(r''^([^@]*)$'')'
                          message: endpoint must hold no user or password; put them in the Secret of credentialsSecret
                        - rule: '!has(self.endpoint) || self.endpoint.matches(r''^(([A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\[[0-9A-Fa-f:]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?)$'')'
                          message: endpoint must be a host or host:port, such as minio:9000, with no scheme or path;
                            `secure` chooses TLS
                        - rule: '!has(self.caSecret) || self.secure'
                          message: 'caSecret needs secure: true'
                        - rule: '!has(self.bucket) || self.bucket.matches(r''^([a-z0-9][-a-z0-9.]{1,61}[a-z0-9])$'')'
                          message: bucket must be 3 to 63 lower-case letters, digits, - and .; a folder goes in
                            prefix
                        - rule: '!has(self.prefix) || self.prefix.matches(r''^(([-A-Za-z0-9_=][-A-Za-z0-9_=.]*(/[-A-Za-z0-9_=][-A-Za-z0-9_=.]*)*/?)?)$'')'
                          message: 'prefix must be like team-a/runs: letters, digits and -_=. with no leading /,
                            and no .. or other leading dot'
                        - rule: '!has(self.region) || self.region.matches(r''^([A-Za-z0-9]([-A-Za-z0-9_]*[A-Za-z0-9])?)$'')'
                          message: region must be a name such as eu-west-1
                        - rule: '!has(self.credentialsSecret) || !self.cloudIdentity'
                          message: takes its keys from credentialsSecret or from cloudIdentity, not both
                      redis:
                        description: A Redis database, which must persist its data and evict nothing.
                        type: object
                        properties:
                          address:
                            description: The primary's host or host:port. The usual port is 6379.
                            type: string
                            maxLength: 261
                          database:
                            description: 'The database''s number. Default: 0.'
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
                            description: A Secret whose ca.crt is the CA to trust, as PEM.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          credentialsSecret:
                            description: A Secret with REDIS_PASSWORD and perhaps REDIS_USERNAME.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          channel:
                            description: A channel on which each new checkpoint is announced, as JSON.
                            type: string
                            minLength: 1
                            maxLength: 256
                        required:
                        - address
                        x-kubernetes-validations:
                        - rule: '!has(self.address) || self.address.matches(r''^([^@]*)$'')'
                          message: address must hold no user or password; put them in the Secret of credentialsSecret
                        - rule: '!has(self.address) || self.address.matches(r''^(([A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\[[0-9A-Fa-f:]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?)$'')'
                          message: address must be a host or host:port, such as redis:6379, with no scheme or path;
                            `tls` chooses TLS
                        - rule: '!has(self.caSecret) || self.tls'
                          message: 'caSecret needs tls: true'
                    x-kubernetes-validations:
                    - rule: '[has(self.volume), has(self.nfs), has(self.s3), has(self.redis)].exists_one(given,
                        given)'
                      message: 'needs exactly one of: volume, nfs, s3, redis'
                required:
                - run
                x-kubernetes-validations:
                - rule: '!has(self.dataStore) || !(has(self.dataStore.redis) && has(self.dataStore.redis.channel)
                    || has(self.dataStore.volume) && (has(self.dataStore.volume.size) || has(self.dataStore.volume.storageClassName)
                    || has(self.dataStore.volume.retention)))'
                  message: dataStore is only read, so it takes no size, storageClassName, retention or channel
              runId:
                description: 'Names the run folder. Default: the object''s uid, or locally a hash of the immutable
                  fields. With it, an object that is made again resumes.'
                type: string
                maxLength: 63
                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
              evaluation:
                description: Measures a frozen copy of the policy, beside the training.
                type: object
                properties:
                  every:
                    description: 'When to evaluate, besides at the end. Default: {seconds: 60}, or {steps: 10000}
                      with stop.evaluationReturn.'
                    type: object
                    properties:
                      steps:
                        description: Each time this many more steps have been taken.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      episodes:
                        description: Each time this many more episodes have ended.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      updates:
                        description: Each time the learner has made this many more updates.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      seconds:
                        description: Each time this many more seconds have been trained.
                        type: number
                        exclusiveMinimum: true
                        minimum: 0
                    x-kubernetes-validations:
                    - rule: '[has(self.steps), has(self.episodes), has(self.updates), has(self.seconds)].exists_one(given,
                        given)'
                      message: 'needs exactly one of: steps, episodes, updates, seconds'
                  episodes:
                    description: 'Episodes in each evaluation. Default: 10.'
                    type: integer
                    maximum: 10000
                    minimum: 1
                    default: 10
                    format: int64
                  deterministic:
                    description: 'Takes the most likely action instead of sampling one. Default: true.'
                    type: boolean
                    default: true
                default: {}
              logging:
                description: The trainer's log.
                type: object
                properties:
                  every:
                    description: 'When to log a line of progress. Default: {seconds: 5}.'
                    type: object
                    properties:
                      steps:
                        description: Each time this many more steps have been taken.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      episodes:
                        description: Each time this many more episodes have ended.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      updates:
                        description: Each time the learner has made this many more updates.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      seconds:
                        description: Each time this many more seconds have been trained.
                        type: number
                        exclusiveMinimum: true
                        minimum: 0
                    x-kubernetes-validations:
                    - rule: '[has(self.steps), has(self.episodes), has(self.updates), has(self.seconds)].exists_one(given,
                        given)'
                      message: 'needs exactly one of: steps, episodes, updates, seconds'
                default: {}
              summaries:
                description: The history in the run folder.
                type: object
                properties:
                  every:
                    description: 'When to add a row to the history and to TensorBoard. Default: {steps: 1000}.'
                    type: object
                    properties:
                      steps:
                        description: Each time this many more steps have been taken.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      episodes:
                        description: Each time this many more episodes have ended.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      updates:
                        description: Each time the learner has made this many more updates.
                        type: integer
                        maximum: 9007199254740992
                        minimum: 1
                        format: int64
                      seconds:
                        description: Each time this many more seconds have been trained.
                        type: number
                        exclusiveMinimum: true
                        minimum: 0
                    x-kubernetes-validations:
                    - rule: '[has(self.steps), has(self.episodes), has(self.updates), has(self.seconds)].exists_one(given,
                        given)'
                      message: 'needs exactly one of: steps, episodes, updates, seconds'
                default: {}
              hooks:
                description: Subclasses of kuberl.Hook, or functions of the run.
                type: array
                items:
                  type: object
                  properties:
                    entryPoint:
                      description: What to call, as module:name.
                      type: string
                      maxLength: 256
                      pattern: ^[A-Za-z_][A-Za-z0-9_.]*:[A-Za-z_][A-Za-z0-9_.]*$
                    kwargs:
                      description: Its keyword arguments.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    every:
                      description: 'When its on_fire is called. Default: after every update.'
                      type: object
                      properties:
                        steps:
                          description: Each time this many more steps have been taken.
                          type: integer
                          maximum: 9007199254740992
                          minimum: 1
                          format: int64
                        episodes:
                          description: Each time this many more episodes have ended.
                          type: integer
                          maximum: 9007199254740992
                          minimum: 1
                          format: int64
                        updates:
                          description: Each time the learner has made this many more updates.
                          type: integer
                          maximum: 9007199254740992
                          minimum: 1
                          format: int64
                        seconds:
                          description: Each time this many more seconds have been trained.
                          type: number
                          exclusiveMinimum: true
                          minimum: 0
                      x-kubernetes-validations:
                      - rule: '[has(self.steps), has(self.episodes), has(self.updates), has(self.seconds)].exists_one(given,
                          given)'
                        message: 'needs exactly one of: steps, episodes, updates, seconds'
                  required:
                  - entryPoint
                maxItems: 64
              stop:
                description: 'When the run is complete: whichever comes first.'
                type: object
                properties:
                  steps:
                    description: Stops after the update that reaches this many steps.
                    type: integer
                    maximum: 9007199254740992
                    minimum: 1
                    format: int64
                  episodes:
                    description: Stops after the update that reaches this many episodes.
                    type: integer
                    maximum: 9007199254740992
                    minimum: 1
                    format: int64
                  evaluationReturn:
                    description: Stops when an evaluation reaches this mean return; its weights are the final policy.
                    type: number
                x-kubernetes-validations:
                - rule: has(self.steps) || has(self.episodes) || has(self.evaluationReturn)
                  message: 'needs at least one of: steps, episodes, evaluationReturn'
              failurePolicy:
                description: What to do about faults.
                type: object
                properties:
                  onNaN:
                    description: 'When an update gives NaN, Fail fails the run; Stop completes it with the last
                      good weights. Default: Fail.'
                    enum:
                    - Fail
                    - Stop
                    type: string
                    default: Fail
                  maxEnvironmentErrors:
                    description: 'How often environments may raise, return nonsense or hang, and be rebuilt. One
                      more, in the life of one trainer, fails the run. Default: 3.'
                    type: integer
                    maximum: 9007199254740992
                    minimum: 0
                    default: 3
                    format: int64
                  stepTimeoutSeconds:
                    description: 'How long a worker may take to build its environments, or to step them once. Default:
                      300.0.'
                    type: number
                    maximum: 1000000.0
                    exclusiveMinimum: true
                    default: 300.0
                    minimum: 0
                  progressDeadlineSeconds:
                    description: 'On a cluster, how long a trainer may get no step and make no update before it
                      counts as crashed. Waiting for an evaluation, the store or a node for the workers does not
                      count. Default: 1800.'
                    type: integer
                    maximum: 2147483647
                    minimum: 10
                    default: 1800
                    format: int64
                default: {}
              setup:
                description: Functions that every process calls first.
                type: array
                items:
                  type: object
                  properties:
                    entryPoint:
                      description: What to call, as module:name.
                      type: string
                      maxLength: 256
                      pattern: ^[A-Za-z_][A-Za-z0-9_.]*:[A-Za-z_][A-Za-z0-9_.]*$
                    kwargs:
                      description: Its keyword arguments.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - entryPoint
                maxItems: 64
              image:
                description: 'The image of every pod. Default: the chart''s.'
                type: string
                maxLength: 512
                pattern: ^[!-~]+$
              env:
                description: Variables for every pod.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: The variable's name.
                      type: string
                      maxLength: 253
                      pattern: ^[ -<>-~]+$
                    value:
                      description: Its value.
                      type: string
                    valueFrom:
                      description: Where its value comes from.
                      type: object
                      properties:
                        secretKeyRef:
                          description: A key of a Secret.
                          type: object
                          properties:
                            name:
                              description: The object's name, in the experiment's namespace.
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            optional:
                              description: Lets the pod start without it.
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
                          description: A key of a ConfigMap.
                          type: object
                          properties:
                            name:
                              description: The object's name, in the experiment's namespace.
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            optional:
                              description: Lets the pod start without it.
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
                          description: A field of the pod.
                          type: object
                          properties:
                            fieldPath:
                              description: A field of the pod, such as metadata.name.
                              type: string
                              maxLength: 512
                            apiVersion:
                              description: The version in which it is spelt.
                              type: string
                              maxLength: 64
                          required:
                          - fieldPath
                        resourceFieldRef:
                          description: A request or limit.
                          type: object
                          properties:
                            resource:
                              description: A resource of the container, such as limits.cpu.
                              type: string
                              maxLength: 253
                            divisor:
                              description: The unit of the value.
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
                description: Secrets and ConfigMaps as variables for every pod.
                type: array
                items:
                  type: object
                  properties:
                    secretRef:
                      description: A Secret, each key a variable.
                      type: object
                      properties:
                        name:
                          description: The object's name, in the experiment's namespace.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        optional:
                          description: Lets the pod start without it.
                          type: boolean
                      required:
                      - name
                    configMapRef:
                      description: A ConfigMap, each key a variable.
                      type: object
                      properties:
                        name:
                          description: The object's name, in the experiment's namespace.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        optional:
                          description: Lets the pod start without it.
                          type: boolean
                      required:
                      - name
                    prefix:
                      description: Put before each name.
                      type: string
                      maxLength: 253
                  x-kubernetes-validations:
                  - rule: '[has(self.secretRef), has(self.configMapRef)].exists_one(given, given)'
                    message: 'needs exactly one of: secretRef, configMapRef'
                maxItems: 64
              serviceAccountName:
                description: The service account of every pod.
                type: string
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
              imagePullSecrets:
                description: Secrets for pulling the image.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: The object's name, in the experiment's namespace.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  required:
                  - name
                maxItems: 64
              backoffLimit:
                description: 'How often a crashed trainer is started again. Evictions do not count. Default: 3.'
                type: integer
                maximum: 1000
                minimum: 0
                default: 3
                format: int64
              suspend:
                description: 'On a cluster, writes a checkpoint and frees every pod, until unset. Default: false.'
                type: boolean
                default: false
              activeDeadlineSeconds:
                description: On a cluster, fails the run this long after it was made or resumed.
                type: integer
                maximum: 2147483647
                minimum: 1
                format: int64
              ttlSecondsAfterFinished:
                description: On a cluster, deletes the experiment this long after its end.
                type: integer
                maximum: 2147483647
                minimum: 0
                format: int64
            required:
            - environment
            - agent
            - stop
            x-kubernetes-validations:
            - rule: has(self.stop.steps) || !has(self.agent.ppo) || ((!has(self.agent.ppo.schedules.learningRate)
                || has(self.agent.ppo.schedules.learningRate.overSteps)) && (!has(self.agent.ppo.schedules.clipRange)
                || has(self.agent.ppo.schedules.clipRange.overSteps)) && (!has(self.agent.ppo.schedules.entropyCoefficient)
                || has(self.agent.ppo.schedules.entropyCoefficient.overSteps)))
              message: a schedule needs overSteps, or else stop.steps
            - rule: has(self.seed) == has(oldSelf.seed) && (!has(self.seed) || self.seed == oldSelf.seed)
              message: seed defines the learning and cannot change; make a new experiment
              fieldPath: .seed
            - rule: has(self.environment) == has(oldSelf.environment) && (!has(self.environment) || self.environment
                == oldSelf.environment)
              message: environment defines the learning and cannot change; make a new experiment
              fieldPath: .environment
            - rule: has(self.agent) == has(oldSelf.agent) && (!has(self.agent) || self.agent == oldSelf.agent)
              message: agent defines the learning and cannot change; make a new experiment
              fieldPath: .agent
            - rule: has(self.network) == has(oldSelf.network) && (!has(self.network) || self.network == oldSelf.network)
              message: network defines the learning and cannot change; make a new experiment
              fieldPath: .network
            - rule: has(self.rollouts) == has(oldSelf.rollouts) && (!has(self.rollouts) || self.rollouts == oldSelf.rollouts)
              message: rollouts defines the learning and cannot change; make a new experiment
              fieldPath: .rollouts
            - rule: has(self.setup) == has(oldSelf.setup) && (!has(self.setup) || self.setup == oldSelf.setup)
              message: setup defines the learning and cannot change; make a new experiment
              fieldPath: .setup
            - rule: has(self.initFrom) == has(oldSelf.initFrom) && (!has(self.initFrom) || self.initFrom == oldSelf.initFrom)
              message: initFrom defines the learning and cannot change; make a new experiment
              fieldPath: .initFrom
            - rule: has(self.runId) == has(oldSelf.runId) && (!has(self.runId) || self.runId == oldSelf.runId)
              message: runId defines the learning and cannot change; make a new experiment
              fieldPath: .runId
            - rule: has(self.dataStore) == has(oldSelf.dataStore) && (!has(self.dataStore) || self.dataStore ==
                oldSelf.dataStore)
              message: dataStore defines the learning and cannot change; make a new experiment
              fieldPath: .dataStore
            description: What to train, how, and until when.
          status:
            type: object
            properties:
              phase:
                description: Where the experiment is in its life.
                enum:
                - Pending
                - Running
                - Suspended
                - Succeeded
                - Failed
                type: string
              conditions:
                description: Complete, Failed and Suspended are as on a Job. Ready is true while every pod runs,
                  and otherwise names what is in the way.
                type: array
                items:
                  type: object
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                      maxLength: 64
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one CamelCase word.
                      type: string
                      maxLength: 128
                    message:
                      description: The cause, for people.
                      type: string
                      maxLength: 4096
                    observedGeneration:
                      description: The generation of the spec that it describes.
                      type: integer
                      format: int64
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              progress:
                description: The figures of result.json, while the run goes on.
                type: object
                properties:
                  steps:
                    description: 'Agent decisions learned from, over all workers. Default: 0.'
                    type: integer
                    maximum: 9007199254740992
                    minimum: 0
                    default: 0
                    format: int64
                  episodes:
                    description: 'Training episodes that have ended. Default: 0.'
                    type: integer
                    maximum: 9007199254740992
                    minimum: 0
                    default: 0
                    format: int64
                  updates:
                    description: 'Calls of the learner. Default: 0.'
                    type: integer
                    maximum: 9007199254740992
                    minimum: 0
                    default: 0
                    format: int64
                  seconds:
                    description: 'Time spent training, without start-up. Default: 0.'
                    type: number
                    minimum: 0
                    default: 0
                  stepsPerSecond:
                    description: The speed of the latest trainer, after its first update.
                    type: number
                    minimum: 0
                  meanReturn:
                    description: The mean return of the last 100 training episodes.
                    type: number
                  evaluationReturn:
                    description: The mean return of the latest evaluation; at the end, the final policy's.
                    type: number
                  bestEvaluationReturn:
                    description: The highest of all evaluations.
                    type: number
              workers:
                description: Workers that are connected to the trainer.
                type: integer
                format: int64
              replicas:
                description: Worker pods that exist, for the scale subresource.
                type: integer
                format: int64
              selector:
                description: The label selector of the worker pods.
                type: string
              attempts:
                description: The number of the current attempt, from 1.
                type: integer
                format: int64
              failures:
                description: Attempts that crashed or stalled, which backoffLimit bounds.
                type: integer
                format: int64
              retryTime:
                description: When the next attempt starts, after a failure.
                type: string
                format: date-time
              trainerPod:
                description: The current attempt's pod, once it has been made.
                type: string
              lastError:
                description: The latest error of the run.
                type: string
              runFolder:
                description: The run's folder in its data store.
                type: string
              image:
                description: The chart's image when the experiment was first seen.
                type: string
              dataStore:
                description: The store in use.
                type: object
                properties:
                  volume:
                    description: 'A PersistentVolumeClaim: a new one, <name>-data, or an existing one. Locally:
                      a folder.'
                    type: object
                    properties:
                      size:
                        description: 'The size of the new claim. Default: 1Gi.'
                        x-kubernetes-int-or-string: true
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                        minimum: 0
                      storageClassName:
                        description: 'The class of the new claim. Default: the cluster''s.'
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      retention:
                        description: 'What becomes of the new claim when the experiment is deleted. Default: Keep.'
                        enum:
                        - Keep
                        - Delete
                        type: string
                      claimName:
                        description: An existing claim to use instead of a new one. It is never deleted.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    x-kubernetes-validations:
                    - rule: '!has(self.claimName) || !(has(self.size) || has(self.storageClassName) || has(self.retention))'
                      message: claimName names an existing claim; size, storageClassName and retention are for a
                        new one
                  nfs:
                    description: 'A folder on an NFS server. Locally: a folder.'
                    type: object
                    properties:
                      server:
                        description: The server's host name or IP address, as the nodes reach it.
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
                      message: path must start with / and hold no ..
                  s3:
                    description: A bucket of S3 or of a compatible server, such as MinIO.
                    type: object
                    properties:
                      endpoint:
                        description: The host or host:port, such as minio:9000 or s3.amazonaws.com.
                        type: string
                        maxLength: 261
                      bucket:
                        description: A bucket that exists.
                        type: string
                        maxLength: 63
                      prefix:
                        description: A folder in the bucket, such as team-a/runs.
                        type: string
                        maxLength: 256
                      secure:
                        description: 'Whether to use HTTPS. Default: true.'
                        type: boolean
                        default: true
                      region:
                        description: 'The bucket''s region. Default: AWS_REGION, or else the server is asked.'
                        type: string
                        maxLength: 63
                      credentialsSecret:
                        description: A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      caSecret:
                        description: A Secret whose ca.crt is the CA to trust, as PEM.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      cloudIdentity:
                        description: 'Whether to take keys from the pod''s or the machine''s AWS role. Default:
                          false.'
                        type: boolean
                        default: false
                    required:
                    - endpoint
                    - bucket
                    x-kubernetes-validations:
                    - rule: '!has(self.endpoint) || self.endpoint.matches(r''^([^@]*)$'')'
                      message: endpoint must hold no user or password; put them in the Secret of credentialsSecret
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
                      message: takes its keys from credentialsSecret or from cloudIdentity, not both
                  redis:
                    description: A Redis database, which must persist its data and evict nothing.
                    type: object
                    properties:
                      address:
                        description: The primary's host or host:port. The usual port is 6379.
                        type: string
                        maxLength: 261
                      database:
                        description: 'The database''s number. Default: 0.'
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
                        description: A Secret whose ca.crt is the CA to trust, as PEM.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      credentialsSecret:
                        description: A Secret with REDIS_PASSWORD and perhaps REDIS_USERNAME.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      channel:
                        description: A channel on which each new checkpoint is announced, as JSON.
                        type: string
                        minLength: 1
                        maxLength: 256
                    required:
                    - address
                    x-kubernetes-validations:
                    - rule: '!has(self.address) || self.address.matches(r''^([^@]*)$'')'
                      message: address must hold no user or password; put them in the Secret of credentialsSecret
                    - rule: '!has(self.address) || self.address.matches(r''^(([A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\[[0-9A-Fa-f:]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?)$'')'
                      message: address must be a host or host:port, such as redis:6379, with no scheme or path;
                        `tls` chooses TLS
                    - rule: '!has(self.caSecret) || self.tls'
                      message: 'caSecret needs tls: true'
                x-kubernetes-validations:
                - rule: '[has(self.volume), has(self.nfs), has(self.s3), has(self.redis)].exists_one(given, given)'
                  message: 'needs exactly one of: volume, nfs, s3, redis'
              startTime:
                description: When the experiment was first seen, or last resumed.
                type: string
                format: date-time
              completionTime:
                description: When it succeeded or failed.
                type: string
                format: date-time
            description: What the operator has observed.
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 48 && self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
          message: name must start with a letter, hold only a-z, 0-9 and '-', end with a letter or digit, and have
            at most 48 characters

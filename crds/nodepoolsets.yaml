# Generated from the pydantic models by `make crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepoolsets.nodepoolset.dev
spec:
  group: nodepoolset.dev
  scope: Namespaced
  names:
    kind: NodePoolSet
    plural: nodepoolsets
    singular: nodepoolset
    shortNames:
    - nps
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Pools
      type: string
      jsonPath: .status.summary.pools
    - name: Nodes
      type: string
      jsonPath: .status.summary.nodes
    - name: Updating
      type: string
      jsonPath: .status.summary.updating
    - name: Reason
      type: string
      jsonPath: .status.summary.reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: 'Node pools that are created and updated together: one at a time, N at a time or
          all at once, never past a PodDisruptionBudget.'
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            description: What the operator last saw.
            properties:
              observedGeneration:
                description: The generation of the spec that this status was computed for.
                type: integer
              phase:
                enum:
                - Ready
                - Progressing
                - Paused
                - Stuck
                - Deleting
                - RolledBack
                type: string
                description: Where the set stands.
              summary:
                description: The columns of kubectl get.
                properties:
                  pools:
                    description: Ready pools, of all.
                    type: string
                  nodes:
                    description: Updated nodes, of all.
                    type: string
                  updating:
                    description: The pools under way.
                    type: string
                  reason:
                    description: The reason of the first blocker, or else RolledBack or AwaitingApproval.
                    type: string
                  unfinished:
                    items:
                      type: string
                    type: array
                    description: One line for each of the first pools that are not simply Ready, for kubectl
                      describe.
                type: object
              conditions:
                description: Ready, Reconciling and Stalled, as kstatus reads them.
                items:
                  description: A standard condition.
                  properties:
                    type:
                      description: Ready, Reconciling or Stalled, or a warning that is present only while
                        it is True.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: Why, in one word.
                      type: string
                    message:
                      description: Why, in a sentence.
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the spec that it was computed for.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  - observedGeneration
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              pools:
                description: The pools of the spec, then those that were dropped from it and still have
                  machines.
                items:
                  description: The state of one pool.
                  properties:
                    name:
                      description: The pool's name. For a group made on demand, a slash and the Pods'
                        value follow it.
                      type: string
                    phase:
                      enum:
                      - Pending
                      - Creating
                      - Updating
                      - Ready
                      - Stuck
                      - Skipped
                      - Deleting
                      - Orphaned
                      type: string
                      description: Where the pool stands.
                    waitingFor:
                      description: What the pool is waiting for, in words.
                      type: string
                    revision:
                      description: The hash of the template that the pool is heading for.
                      type: string
                    replicas:
                      description: The nodes that the pool should have.
                      type: integer
                    readyReplicas:
                      description: Its ready nodes, of any revision.
                      type: integer
                    updatedReplicas:
                      description: Its ready nodes that need no replacing.
                      type: integer
                    groups:
                      description: The provider's groups that hold its machines.
                      items:
                        description: One of the provider's groups.
                        properties:
                          name:
                            description: The provider's name for it.
                            type: string
                          revision:
                            description: The revision of its machines. For an existing group, of those
                              that it would make now.
                            type: string
                          template:
                            type: string
                            description: For an existing group, the provider's name for what it would
                              make now.
                          size:
                            description: Its machines.
                            type: integer
                        required:
                        - name
                        - revision
                        - size
                        type: object
                      type: array
                    blockers:
                      description: 'What keeps it from going on: the first few, sorted.'
                      items:
                        description: Something that keeps the pool from going on.
                        properties:
                          reason:
                            description: The kind of blocker, such as PodDisruptionBudget.
                            type: string
                          message:
                            description: What is wrong, and how to fix it.
                            type: string
                          since:
                            format: date-time
                            type: string
                            description: When it was first seen.
                          node:
                            type: string
                            description: The node concerned.
                          pod:
                            type: string
                            description: The pod concerned, as namespace/name.
                          pdb:
                            type: string
                            description: The PodDisruptionBudget concerned, as namespace/name.
                          zone:
                            type: string
                            description: The zone concerned.
                        required:
                        - reason
                        - message
                        type: object
                      type: array
                    rollout:
                      description: The pool's way to one target, from the change until its last gate has
                        passed.
                      properties:
                        id:
                          description: Never recurs. An approval names it.
                          type: string
                        number:
                          type: integer
                          description: Its entry in kubectl nps history. A Replace has none.
                        firstNumber:
                          type: integer
                          description: The entry of the update that it superseded, if only tokens, zones
                            or taints have changed.
                        cause:
                          enum: &id003
                          - Create
                          - Update
                          - Revert
                          - Rollback
                          - Replace
                          type: string
                          description: Revert is an edit that undoes an unfinished Update. Replace keeps
                            the template, and replaces nodes that are too old or are annotated.
                        change:
                          description: What changes, in words.
                          type: string
                        fromRevision:
                          description: The revision that the pool ran before.
                          type: string
                        target:
                          description: A hash of the revision, zones and NoExecute taints. Another target
                            is another rollout.
                          type: string
                        since:
                          description: When the change was first seen.
                          format: date-time
                          type: string
                        started:
                          format: date-time
                          type: string
                          description: When the pool got its slot.
                        returns:
                          type: boolean
                          description: True if this Update takes back the pool's last one. It then waits
                            for no set in after.
                        owesAfterPool:
                          type: boolean
                          description: True if it superseded a rollout that had started, whose afterPool
                            hooks never ran.
                        approval:
                          enum:
                          - Required
                          - Awaited
                          - Approved
                          type: string
                          description: 'With approval: Manual. Required turns into Awaited when it is
                            the pool''s turn.'
                        approved:
                          format: date-time
                          type: string
                          description: When the operator saw the approval.
                        checks:
                          items:
                            description: The latest result of one check. While the result stays, it is
                              refreshed once a minute.
                            properties:
                              name:
                                description: The check's name.
                                type: string
                              result:
                                enum:
                                - Passed
                                - Failed
                                - Unknown
                                type: string
                                description: Unknown if it could not be evaluated.
                              message:
                                description: The value and its bounds, or why there is no value.
                                type: string
                              at:
                                description: When the query was asked.
                                format: date-time
                                type: string
                            required:
                            - name
                            - result
                            - message
                            - at
                            type: object
                          type: array
                          description: The results of the pool's checks.
                        bakedSeconds:
                          type: number
                          description: How much of the bake has passed until bakingSince. Absent before
                            the bake.
                        bakingSince:
                          format: date-time
                          type: string
                          description: Since when the bake has gone on. Absent while a check or a pause
                            holds it.
                      required:
                      - id
                      - cause
                      - change
                      - fromRevision
                      - target
                      - since
                      type: object
                    rollback:
                      description: An earlier template that the pool runs in place of the one in the spec.
                      properties:
                        to:
                          type: integer
                          description: The history entry that the template is from, unless that entry
                            is pruned.
                        of:
                          description: The set's latest rollout when the rollback was asked for.
                          type: integer
                        number:
                          type: integer
                          description: The history entry of the rollback itself.
                        reason:
                          description: Who asked for it, or which check failed.
                          type: string
                        since:
                          description: When it was asked for.
                          format: date-time
                          type: string
                        now:
                          type: boolean
                          description: True if it ignores maintenance windows, dependsOn and Stuck pools.
                        specTemplate:
                          description: The hash of the spec's template, without its tokens. The rollback
                            ends when that changes.
                          type: string
                        specTokens:
                          description: The hash of the spec's tokens. A new token replaces the nodes,
                            on the earlier template.
                          type: string
                        template:
                          description: Everything that a pool's revision is the hash of.
                          properties:
                            version:
                              type: string
                              description: As in the spec, with spec.version filled in.
                            machineType:
                              type: string
                              description: As in the spec.
                            image:
                              type: string
                              description: As in the spec.
                            bootDiskSizeGB:
                              type: integer
                              description: As in the spec.
                            placement:
                              description: Puts the machines close together, in one zone. The pool then
                                rolls old node first, unless its strategy says otherwise.
                              properties:
                                type:
                                  enum:
                                  - Compact
                                  description: Compact is the only type.
                                  type: string
                                policyName:
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                  description: A placement policy that exists at the provider. Pools that
                                    share it share its limit.
                              required: &id016
                              - type
                              type: object
                            reservation:
                              description: Which reserved capacity the machines use.
                              properties:
                                affinity:
                                  description: Specific uses only the named reservation, Any whichever
                                    matches, and None none.
                                  enum: &id017
                                  - Specific
                                  - Any
                                  - None
                                  type: string
                                name:
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                  description: The reservation, with Specific.
                                project:
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                  description: The project that shares the reservation, if it is another.
                              required: &id018
                              - affinity
                              type: object
                            config:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: As in the spec.
                            rolloutTokens:
                              items:
                                type: string
                              type: array
                              description: The set's rolloutToken and the pool's, if they have one.
                            existing:
                              additionalProperties:
                                type: string
                              type: object
                              description: 'For a pool of existing groups: the provider''s name for the
                                template of each.'
                          type: object
                      required:
                      - of
                      - reason
                      - since
                      - specTemplate
                      - specTokens
                      - template
                      type: object
                    ledger:
                      description: The operator's own record of work in flight. Do not edit it.
                      properties:
                        slot:
                          enum:
                          - Create
                          - Update
                          type: string
                          description: Set while the pool counts toward maximumConcurrentNodePoolUpdate.
                        slotLent:
                          type: boolean
                          description: True while a pool that was moved ahead of this Stuck one uses its
                            slot.
                        sizes:
                          additionalProperties:
                            type: integer
                          description: The nodes that each zone should have.
                          type: object
                        counted:
                          additionalProperties:
                            type: integer
                          type: object
                          description: With autoscaling, the machines in each zone after the last pass,
                            surge included.
                        grown:
                          type: integer
                          description: How many of them the autoscaler has added during this update.
                        adopted:
                          items:
                            type: string
                          type: array
                          description: The adopt entries that have been used.
                        claimed:
                          items:
                            type: string
                          type: array
                          description: The existing groups that are marked as this set's.
                        soakSince:
                          format: date-time
                          type: string
                          description: With BlueGreen, when the last old node was drained.
                        idleSince:
                          format: date-time
                          type: string
                          description: For a group made on demand, since when no Pod has selected it.
                        deletionPolicy:
                          enum: &id004
                          - Orphan
                          - Delete
                          type: string
                          description: The pool's own policy, kept for when the pool is no longer in the
                            spec.
                        keepsLocalVolumes:
                          type: boolean
                          description: 'The pool itself sets `localVolumes: Block`. That holds when it
                            is no longer in the spec.'
                        lastProgress:
                          format: date-time
                          type: string
                          description: When the progress deadline last started. Absent while it does not
                            run.
                        stalledSeconds:
                          type: integer
                          description: While an ordinary wait pauses the progress deadline, how much of
                            it has been used.
                        rebuiltAt:
                          format: date-time
                          type: string
                          description: When the ledger was rebuilt after status was lost. It is kept for
                            30 seconds.
                        oldTaints:
                          items:
                            type: string
                          type: array
                          description: During an update, the keys of unexpected taints that the old nodes
                            had too.
                        failingDaemonSets:
                          items:
                            type: string
                          type: array
                          description: During an update, the critical DaemonSets that already failed on
                            the old nodes.
                        version:
                          type: string
                          description: 'Where the provider can upgrade a group: the version that the latest
                            one was made for.'
                        drainHooks:
                          description: The pool's own drain hooks, kept for when the pool is no longer
                            in the spec.
                          properties:
                            beforePool:
                              items:
                                description: A Job that the operator makes from a CronJob's template,
                                  and waits for.
                                properties:
                                  job:
                                    description: A suspended CronJob in the workload cluster, as namespace/name.
                                      Its annotation nodepoolset.dev/sets must name this set.
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  timeout:
                                    maxLength: 32
                                    type: string
                                    description: A Job that runs longer than this has failed. Defaults
                                      to 10m.
                                  onFailure:
                                    enum: &id001
                                    - Block
                                    - Continue
                                    type: string
                                    description: Block, the default, runs the Job again with backoff until
                                      it succeeds. Continue records a warning and goes on.
                                required: &id002
                                - job
                                type: object
                              maxItems: 4
                              type: array
                              x-kubernetes-list-map-keys: &id005
                              - job
                              x-kubernetes-list-type: map
                              description: Before the first node of the pool is replaced.
                            beforeDrain:
                              items:
                                description: A Job that the operator makes from a CronJob's template,
                                  and waits for.
                                properties:
                                  job:
                                    description: A suspended CronJob in the workload cluster, as namespace/name.
                                      Its annotation nodepoolset.dev/sets must name this set.
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  timeout:
                                    maxLength: 32
                                    type: string
                                    description: A Job that runs longer than this has failed. Defaults
                                      to 10m.
                                  onFailure:
                                    enum: &id006
                                    - Block
                                    - Continue
                                    type: string
                                    description: Block, the default, runs the Job again with backoff until
                                      it succeeds. Continue records a warning and goes on.
                                  undo:
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                    description: A CronJob, as namespace/name, whose Job runs if the drain
                                      is undone.
                                required: &id007
                                - job
                                type: object
                              maxItems: 4
                              type: array
                              x-kubernetes-list-map-keys: &id008
                              - job
                              x-kubernetes-list-type: map
                              description: Before a node is cordoned.
                            afterDrain:
                              items:
                                description: A Job that the operator makes from a CronJob's template,
                                  and waits for.
                                properties:
                                  job:
                                    description: A suspended CronJob in the workload cluster, as namespace/name.
                                      Its annotation nodepoolset.dev/sets must name this set.
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  timeout:
                                    maxLength: 32
                                    type: string
                                    description: A Job that runs longer than this has failed. Defaults
                                      to 10m.
                                  onFailure:
                                    enum: *id001
                                    type: string
                                    description: Block, the default, runs the Job again with backoff until
                                      it succeeds. Continue records a warning and goes on.
                                required: *id002
                                type: object
                              maxItems: 4
                              type: array
                              x-kubernetes-list-map-keys: &id010
                              - job
                              x-kubernetes-list-type: map
                              description: Once a node's pods have left, and before its machine is removed.
                            afterReady:
                              items:
                                description: A Job that the operator makes from a CronJob's template,
                                  and waits for.
                                properties:
                                  job:
                                    description: A suspended CronJob in the workload cluster, as namespace/name.
                                      Its annotation nodepoolset.dev/sets must name this set.
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  timeout:
                                    maxLength: 32
                                    type: string
                                    description: A Job that runs longer than this has failed. Defaults
                                      to 10m.
                                  onFailure:
                                    enum: *id001
                                    type: string
                                    description: Block, the default, runs the Job again with backoff until
                                      it succeeds. Continue records a warning and goes on.
                                required: *id002
                                type: object
                              maxItems: 4
                              type: array
                              x-kubernetes-list-map-keys: &id011
                              - job
                              x-kubernetes-list-type: map
                              description: On each new node. It takes no other pods until they have passed.
                            afterPool:
                              items:
                                description: A Job that the operator makes from a CronJob's template,
                                  and waits for.
                                properties:
                                  job:
                                    description: A suspended CronJob in the workload cluster, as namespace/name.
                                      Its annotation nodepoolset.dev/sets must name this set.
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  timeout:
                                    maxLength: 32
                                    type: string
                                    description: A Job that runs longer than this has failed. Defaults
                                      to 10m.
                                  onFailure:
                                    enum: *id001
                                    type: string
                                    description: Block, the default, runs the Job again with backoff until
                                      it succeeds. Continue records a warning and goes on.
                                required: *id002
                                type: object
                              maxItems: 4
                              type: array
                              x-kubernetes-list-map-keys: &id012
                              - job
                              x-kubernetes-list-type: map
                              description: After the pool's last node and its bake.
                          type: object
                        hookRuns:
                          items:
                            description: One hook for one drain, node or rollout. Written before its Job
                              is created.
                            properties:
                              token:
                                description: With attempt, it gives the Job's name.
                                type: string
                              point:
                                enum:
                                - beforePool
                                - beforeDrain
                                - afterDrain
                                - afterReady
                                - afterPool
                                - undo
                                type: string
                                description: When it runs.
                              job:
                                description: The CronJob, as namespace/name.
                                type: string
                              subject:
                                description: The drain's token, the node's UID or the rollout's ID.
                                type: string
                              node:
                                type: string
                                description: The node that it is for.
                              state:
                                enum:
                                - Waiting
                                - Creating
                                - Running
                                - Succeeded
                                - Failed
                                - Ignored
                                type: string
                                description: 'Of the latest attempt. Waiting is an undo that waits for
                                  other drains. Ignored is a failure under onFailure: Continue.'
                              since:
                                description: When it entered that state.
                                format: date-time
                                type: string
                              attempt:
                                description: The number of the latest attempt.
                                type: integer
                              timeout:
                                description: The seconds that each attempt may take.
                                type: number
                              failure:
                                type: string
                                description: Why the last failed attempt failed.
                              undo:
                                type: string
                                description: The CronJob to run if the drain is undone.
                              undoes:
                                type: string
                                description: For an undo, the CronJob of its beforeDrain hook.
                            required:
                            - token
                            - point
                            - job
                            - subject
                            - state
                            - since
                            - timeout
                            type: object
                          type: array
                          description: The hooks that are running, or whose outcome is still needed.
                        tickets:
                          description: The machines in flight.
                          items:
                            description: One machine on its way in or out. Written before the operator
                              acts on it.
                            properties:
                              token:
                                description: Makes the provider call safe to repeat.
                                type: string
                              step:
                                enum:
                                - Growing
                                - Booting
                                - Missing
                                - Waiting
                                - Draining
                                - Removing
                                - Updating
                                - Returning
                                type: string
                                description: 'In: Growing (asked for), Booting (not yet ready). Out: Waiting
                                  (for another drain), Draining, Removing (cannot be undone). Missing:
                                  the machine runs but has no Node. In place: Updating (cannot be undone),
                                  Returning (verified, and waiting for its pinned pods).'
                              since:
                                description: When the ticket was opened.
                                format: date-time
                                type: string
                              group:
                                description: The provider's group.
                                type: string
                              zone:
                                description: The machine's zone.
                                type: string
                              machine:
                                type: string
                                description: The provider's name for the machine, once it is known.
                              node:
                                type: string
                                description: The machine's node, once it has had one.
                              podsLeft:
                                type: integer
                                description: The fewest pods that the drain has had left. A lower number
                                  is progress.
                              residents:
                                items:
                                  type: string
                                type: array
                                description: UIDs of the pods that tolerate a cordon and were on the node
                                  before the drain.
                              gaveWayTo:
                                type: string
                                description: The token of the drain for which this one last uncordoned
                                  its node.
                              vainWaits:
                                type: integer
                                description: How often it cordoned again because the drain that it gave
                                  way to got nowhere, since its own last progress.
                              emptySince:
                                format: date-time
                                type: string
                                description: Since when the node has been drained, if its machine waits
                                  for volumes or removeAfter.
                              lastReplicaSince:
                                format: date-time
                                type: string
                                description: Since when the drain has been waiting because a pod is its
                                  workload's last ready replica.
                              byAutoscaler:
                                type: boolean
                                description: True for a machine that the provider's autoscaler asked for.
                              heldSince:
                                format: date-time
                                type: string
                                description: Since when the request is not sent, because the autoscaler
                                  has taken its place.
                              update:
                                description: The update of a node in place.
                                properties:
                                  attempt:
                                    description: One run of the update Job. The node's marks hold it too,
                                      from before the Job is created.
                                    properties:
                                      token:
                                        description: It gives the Job's name.
                                        type: string
                                      job:
                                        description: The CronJob, as namespace/name.
                                        type: string
                                      revision:
                                        description: What the node runs afterwards.
                                        type: string
                                      version:
                                        type: string
                                        description: What the kubelet must report afterwards.
                                      image:
                                        type: string
                                        description: For the Job's environment.
                                      bootID:
                                        type: string
                                        description: 'With expect: Reboot, the boot ID that has to change.'
                                      timeout:
                                        description: The seconds that it may take.
                                        type: number
                                    required:
                                    - token
                                    - job
                                    - revision
                                    - timeout
                                    type: object
                                  state:
                                    enum:
                                    - Creating
                                    - Running
                                    - Rebooting
                                    - Verifying
                                    - Failed
                                    type: string
                                    description: Creating and Running are about the Job. In Rebooting
                                      the Job has ended, and the boot ID has not changed yet. Failed needs
                                      a retry.
                                  began:
                                    description: When the timeout started.
                                    format: date-time
                                    type: string
                                  since:
                                    description: When it entered that state.
                                    format: date-time
                                    type: string
                                  failure:
                                    type: string
                                    description: How the Job failed. In Rebooting, the reboot may be the
                                      cause.
                                  missingSince:
                                    format: date-time
                                    type: string
                                    description: Since when the Node has been deleted.
                                required:
                                - attempt
                                - state
                                - began
                                - since
                                type: object
                              pinned:
                                items:
                                  type: string
                                type: array
                                description: 'In place: the workloads that had a ready pod on the node
                                  that can run nowhere else.'
                            required:
                            - token
                            - step
                            - since
                            - group
                            - zone
                            type: object
                          type: array
                        backoffs:
                          description: The zones in which the provider refused a machine.
                          items:
                            description: A zone in which the provider refused a machine.
                            properties:
                              zone:
                                description: The zone.
                                type: string
                              reason:
                                description: The kind of refusal.
                                type: string
                              message:
                                description: The provider's message.
                                type: string
                              attempts:
                                description: Refusals in a row.
                                type: integer
                              until:
                                description: When to ask again.
                                format: date-time
                                type: string
                              ceiling:
                                type: integer
                                description: How many machines the set had when quota ran out. Below that,
                                  there is no need to wait.
                            required:
                            - zone
                            - reason
                            - message
                            - attempts
                            - until
                            type: object
                          type: array
                      type: object
                  required:
                  - name
                  type: object
                type: array
              history:
                description: The set's latest rollout. kubectl nps history has the rest.
                properties:
                  latest:
                    description: Its number.
                    type: integer
                  cause:
                    enum: *id003
                    type: string
                    description: Absent for an entry that only records what the set already ran.
                  since:
                    format: date-time
                    type: string
                    description: When it began.
                  ended:
                    format: date-time
                    type: string
                    description: When the last pool ended its rollout. Absent while one has not.
                  finished:
                    additionalProperties:
                      format: date-time
                      type: string
                    type: object
                    description: When each pool last finished a rollout. The soak of a set that follows
                      counts from then.
                  spentRollback:
                    type: string
                    description: The value of the annotation nodepoolset.dev/rollback that has been dealt
                      with.
                  rollbackRefusal:
                    type: string
                    description: Why that request was not carried out.
                type: object
              surgeQuota:
                description: The set's share of its SurgeQuota. It is stored here first, and then copied
                  there.
                properties:
                  serial:
                    description: It rises with each change, so that an older record never replaces a newer
                      one.
                    type: integer
                  pools:
                    description: The pools that hold a part of the quota, or wait for one.
                    items:
                      description: What one pool has reserved, and what it waits for.
                      properties:
                        pool:
                          description: The pool's name.
                          type: string
                        size:
                          additionalProperties:
                            type: integer
                          description: What each machine takes of the quota's resources.
                          type: object
                        replicas:
                          description: The pool's size without its extra machines.
                          type: integer
                        machines:
                          description: How many extra machines are reserved.
                          type: integer
                        wants:
                          description: How many more it waits for.
                          type: integer
                        atOnce:
                          type: boolean
                          description: True if it needs all of those together.
                        since:
                          format: date-time
                          type: string
                          description: Since when it has waited. The earliest is served first.
                        stalled:
                          type: boolean
                          description: True if the pool is Stuck, paused or dropped, and so will not release
                            its machines soon.
                        outsideWindow:
                          type: boolean
                          description: True if the pool keeps its machines until its next maintenance
                            window.
                      required:
                      - pool
                      - size
                      - replicas
                      type: object
                    type: array
                  name:
                    description: The SurgeQuota.
                    type: string
                required:
                - serial
                - name
                type: object
              nextMaintenanceWindow:
                format: date-time
                type: string
                description: When the next one opens. Absent while one is open.
              clusterUID:
                type: string
                description: The UID of the workload cluster's kube-system namespace. A set never moves
                  to another.
            type: object
            default:
              observedGeneration: 0
          spec:
            description: The pools, and how to update them.
            properties:
              backend:
                description: Who makes the machines.
                properties:
                  name:
                    description: fake, aws, gke, cluster-api, hypershift, nodes or a plugin's. Cannot
                      be changed.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be lowercase letters, digits and '-', with no '-' at either end
                      rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?)$')
                    - message: cannot be changed; make a new NodePoolSet instead
                      rule: self == oldSelf
                  credentialsSecretRef:
                    description: The provider's credentials, for a backend that takes any. By default
                      it uses the operator's own, where the namespace is trusted.
                    properties:
                      name:
                        description: A Secret in the set's own namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      key:
                        default: key.json
                        description: The key that holds them.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                    required:
                    - name
                    type: object
                  config:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    description: Settings that only this backend knows. The operator checks them.
                required:
                - name
                type: object
              kubeconfigSecretRef:
                description: A kubeconfig for the cluster that the nodes join, with a token or a client
                  certificate and all data inline. By default the backend finds the cluster.
                properties:
                  name:
                    description: A Secret in the set's own namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  key:
                    default: value
                    description: The key that holds the kubeconfig.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                required:
                - name
                type: object
              version:
                maxLength: 512
                type: string
                description: 'The default Kubernetes version of the pools. Quote it: YAML reads 1.30 as
                  a number.'
              rolloutToken:
                maxLength: 512
                type: string
                description: Any new value replaces every node of every pool.
              paused:
                default: false
                description: 'Stops evictions at once, undoes the operator''s cordons and starts nothing
                  new. The annotation nodepoolset.dev/paused: "true" does the same.'
                type: boolean
              deletionPolicy:
                enum: *id004
                type: string
                default: Orphan
                description: What happens to the machines of a dropped pool or a deleted set. Orphan leaves
                  them running. Delete drains and removes them.
              after:
                items:
                  description: A set that has to finish a change before this one starts it.
                  properties:
                    name:
                      description: The set's name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    namespace:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                      description: Defaults to this set's. A set in another one has to list this namespace
                        in its annotation nodepoolset.dev/followers.
                    soak:
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                        rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                      description: How long its pool must have run the change. Defaults to 0s.
                    matching:
                      items:
                        enum:
                        - version
                        - image
                        - machineType
                        - bootDiskSizeGB
                        - config
                        - rolloutToken
                        type: string
                      maxItems: 6
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                      description: The fields whose changes are ordered. Its pool of the same name must
                        run the same values. Defaults to version and image.
                  required:
                  - name
                  type: object
                maxItems: 16
                type: array
                description: Sets that roll first. An update of a pool waits until each has finished the
                  same change. Creation, growth, repair and a return to the previous template do not wait.
              historyLimit:
                maximum: 100
                minimum: 0
                type: integer
                description: How many rollouts kubectl nps history keeps. One that is in use is always
                  kept. Defaults to 10.
              nodePoolUpdatePolicy:
                description: How the pools share the work of being created and updated.
                properties:
                  maximumConcurrentNodePoolUpdate:
                    default: 0
                    description: 'How many pools are created or updated at once: 0 is all of them, 1 is
                      one at a time in list order, N is at most N. While the creation or update of a pool
                      is Stuck, no pool after it starts.'
                    type: integer
                    x-kubernetes-validations:
                    - message: must be 0 (all pools at once), 1 (one at a time) or more
                      rule: self >= 0
                  maxTotalSurge:
                    maxLength: 8
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: 'must be 0 or more: a whole number up to 1000000, or a percentage up to
                        100%'
                      rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(0|[1-9][0-9]{0,5}|1000000|([1-9]?[0-9]|100)%)$'')'
                    description: 'The most extra machines that updates may add over all pools together:
                      a number, or a percentage of the replicas of all pools, rounded up. By default only
                      each pool''s maxSurge limits them.'
                  surgeQuota:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: A SurgeQuota that this set shares with others. Each extra machine is
                      reserved there first.
                  progressDeadline:
                    default: 15m
                    description: A pool that makes no progress for this long is reported Stuck. It goes
                      on by itself when the cause is gone.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                      rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                    - message: must be longer than 0, such as 15m
                      rule: self.matches('[1-9]')
                  updateStrategy:
                    description: The default strategy of the pools, field by field.
                    properties:
                      type:
                        enum: &id019
                        - RollingUpdate
                        - BlueGreen
                        - InPlace
                        type: string
                        description: RollingUpdate, the default, replaces a few nodes at a time. BlueGreen
                          brings up every new node first. InPlace, for the backend nodes, keeps each machine
                          and runs a Job on it.
                      rollingUpdate:
                        description: How many of a pool's nodes are replaced at once. The two must not
                          both be 0.
                        properties:
                          maxSurge:
                            maxLength: 8
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations: &id020
                            - message: must be a whole number from 0 to 9999, or a percentage from 0%
                                to 100%
                              rule: 'type(self) == int ? self >= 0 && self <= 9999 : self.matches(''^(0|[1-9][0-9]{0,3}|([1-9]?[0-9]|100)%)$'')'
                            description: 'Extra machines that the pool may have during an update: a number,
                              or a percentage of replicas, rounded up. Defaults to 1, and in a compact
                              pool to 0.'
                          maxUnavailable:
                            maxLength: 8
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations: &id021
                            - message: must be a whole number from 0 to 9999, or a percentage from 0%
                                to 100%
                              rule: 'type(self) == int ? self >= 0 && self <= 9999 : self.matches(''^(0|[1-9][0-9]{0,3}|([1-9]?[0-9]|100)%)$'')'
                            description: 'Nodes that may be taken out before their replacement is ready:
                              a number, or a percentage of replicas, rounded down. Defaults to 0, and
                              in a compact pool with no surge to 1.'
                          spareCapacity:
                            description: Lets an old node go before its replacement exists, if its pods
                              fit on the new nodes that are already there. Its machine's place in the
                              quota then boots the next new node. Write {} for the defaults.
                            properties:
                              maxUnavailable:
                                maxLength: 8
                                x-kubernetes-int-or-string: true
                                x-kubernetes-validations: &id022
                                - message: must be a whole number from 0 to 9999, or a percentage from
                                    0% to 100%
                                  rule: 'type(self) == int ? self >= 0 && self <= 9999 : self.matches(''^(0|[1-9][0-9]{0,3}|([1-9]?[0-9]|100)%)$'')'
                                description: 'How many nodes the pool may be short of meanwhile: a number,
                                  or a percentage of replicas, rounded down. Defaults to 33%. 0 turns
                                  it off.'
                              maxUtilization:
                                maxLength: 4
                                type: string
                                x-kubernetes-validations: &id023
                                - message: must be a percentage from 1% to 100%
                                  rule: self.matches('^(([1-9][0-9]?|100)%)$')
                                description: No new node is planned to have more than this share of any
                                  resource requested. Defaults to 85%.
                            type: object
                        type: object
                      blueGreen:
                        description: Settings for the type BlueGreen.
                        properties:
                          soak:
                            maxLength: 32
                            type: string
                            x-kubernetes-validations: &id024
                            - message: must be a duration with a unit (ms, s, m, h or d), such as 90s
                                or 1h30m
                              rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                            description: How long the drained old nodes stay, so that a revert is instant.
                              Defaults to 1h.
                        type: object
                      inPlace:
                        description: Settings for the type InPlace, which drains a node and runs a Job
                          on it.
                        properties:
                          job:
                            maxLength: 317
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                            description: A suspended CronJob in the workload cluster, as namespace/name,
                              whose Job updates one node. Its annotation nodepoolset.dev/sets must name
                              this set. Required.
                          expect:
                            enum: &id025
                            - Ready
                            - Reboot
                            type: string
                            description: With Ready, the default, the Job must succeed. With Reboot, the
                              node's boot ID must change, whatever becomes of the Job. The node must then
                              be Ready.
                          maxUnavailable:
                            maxLength: 8
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations: &id026
                            - message: must be a whole number from 0 to 9999, or a percentage from 0%
                                to 100%
                              rule: 'type(self) == int ? self >= 0 && self <= 9999 : self.matches(''^(0|[1-9][0-9]{0,3}|([1-9]?[0-9]|100)%)$'')'
                            - message: must be 1 or more, or no node could ever be updated
                              rule: 'type(self) == int ? self != 0 : self != ''0'' && self != ''0%'''
                            description: 'Nodes that may be out of service at once, failed ones included:
                              a number, or a percentage of the pool, rounded down to at least 1. Defaults
                              to 1.'
                          timeout:
                            maxLength: 32
                            type: string
                            x-kubernetes-validations: &id027
                            - message: must be a duration with a unit (ms, s, m, h or d), such as 90s
                                or 1h30m
                              rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                            - message: must be longer than 0, such as 15m
                              rule: self.matches('[1-9]')
                            description: How long a node may take from the creation of its Job until it
                              is verified. Defaults to 30m.
                        type: object
                      minReadyTime:
                        maxLength: 32
                        type: string
                        x-kubernetes-validations: &id028
                        - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                          rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                        description: A new node counts once it has been ready this long. Defaults to 0s.
                      readinessGates:
                        items:
                          description: Something that a new node must show, besides Ready, before it counts.
                          properties:
                            conditionType:
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                              type: string
                              x-kubernetes-validations: &id029
                              - message: the prefix of a key, before '/', must be at most 253 characters
                                rule: self.indexOf('/') <= 253
                              description: A node condition that must be True.
                            allocatable:
                              additionalProperties:
                                pattern: ^[0-9]{1,18}([.][0-9]{1,9})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 8
                              type: object
                              description: 'The least that the node must offer of each resource, such
                                as nvidia.com/gpu: "8".'
                            daemonSet:
                              maxLength: 317
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                              description: A DaemonSet, as namespace/name, whose pod on the node must
                                be Ready.
                          type: object
                        maxItems: 8
                        type: array
                        x-kubernetes-validations: &id030
                        - message: set exactly one of conditionType, allocatable and daemonSet in each
                            gate
                          rule: 'self.all(gate, (has(gate.conditionType) ? 1 : 0) + (has(gate.allocatable)
                            ? 1 : 0) + (has(gate.daemonSet) ? 1 : 0) == 1)'
                        description: What a node must show, besides Ready, to count. Outdated nodes are
                          exempt.
                      drain:
                        description: What a drain waits for, and what it may destroy.
                        properties:
                          localVolumes:
                            enum: &id031
                            - Block
                            - Discard
                            type: string
                            description: With Block, the default, a node that holds a bound local PersistentVolume
                              is not drained. With Discard, the node is replaced and the volume's data
                              is lost.
                          waitForJobs:
                            maxLength: 32
                            type: string
                            x-kubernetes-validations: &id032
                            - message: must be a duration with a unit (ms, s, m, h or d), such as 90s
                                or 1h30m
                              rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                            description: How long to wait for a pod that ends by itself and is annotated
                              not to be disrupted, before reporting it as a blocker. It is never evicted.
                              Defaults to 1h.
                          protectWithoutPDB:
                            maxLength: 32
                            type: string
                            x-kubernetes-validations: &id033
                            - message: must be a duration with a unit (ms, s, m, h or d), such as 90s
                                or 1h30m
                              rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                            description: How long the last ready replica of a workload with no PodDisruptionBudget
                              waits for another replica to be ready before it is evicted. Defaults to
                              5m. 0s turns the wait off.
                          stopDaemonPods:
                            type: boolean
                            description: Whether to evict DaemonSet pods, so that they stop gracefully,
                              just before the machine is removed. Defaults to false.
                          removeAfter:
                            maxLength: 32
                            type: string
                            x-kubernetes-validations: &id034
                            - message: must be a duration with a unit (ms, s, m, h or d), such as 90s
                                or 1h30m
                              rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                            description: How long to keep a drained machine, so that load balancers can
                              deregister it. Defaults to 0s.
                          surgeSingleReplicas:
                            type: boolean
                            description: Whether to restart a Deployment with one replica, so that its
                              new pod is ready before the old one stops. Two copies then run for a while.
                              The annotation nodepoolset.dev/surge on a Deployment overrides this. Defaults
                              to false.
                        type: object
                      progressDeadline:
                        maxLength: 32
                        type: string
                        x-kubernetes-validations: &id035
                        - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                          rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                        - message: must be longer than 0, such as 15m
                          rule: self.matches('[1-9]')
                        description: Overrides spec.nodePoolUpdatePolicy.progressDeadline.
                      approval:
                        enum: &id036
                        - Automatic
                        - Manual
                        type: string
                        description: With Manual, each rollout of the pool waits for kubectl nps approve.
                          Defaults to Automatic.
                      bake:
                        maxLength: 32
                        type: string
                        x-kubernetes-validations: &id037
                        - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                          rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                        description: How long the pool runs on its new nodes, with its checks passing,
                          before its rollout ends. Defaults to 0s.
                      checks:
                        items:
                          description: Something that must hold before each drain of a rollout, and throughout
                            its bake.
                          properties:
                            name:
                              description: Unique in the list. Status and Events use it.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            prometheus:
                              description: An instant query. Every value that it returns must be within
                                the bounds.
                              properties:
                                secretRef:
                                  description: Where to ask.
                                  properties:
                                    name:
                                      description: A Secret in the set's own namespace, with the key url
                                        and optionally the key token.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required: &id038
                                  - name
                                  type: object
                                query:
                                  description: PromQL that returns a scalar or an instant vector.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                                min:
                                  pattern: ^-?[0-9]{1,18}([.][0-9]{1,18})?([eE][-+]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                  description: 'The lowest value that passes. Quote a fraction: "0.99".'
                                max:
                                  pattern: ^-?[0-9]{1,18}([.][0-9]{1,18})?([eE][-+]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                  description: 'The highest value that passes. Quote a fraction: "0.01".'
                              required: &id039
                              - secretRef
                              - query
                              type: object
                              x-kubernetes-validations: &id040
                              - message: set min, max or both
                                rule: has(self.min) || has(self.max)
                            onFailure:
                              enum: &id041
                              - Pause
                              - Rollback
                              type: string
                              description: Pause, the default, stops the pool until the check passes again.
                                Rollback returns the pool to its previous template.
                          required: &id042
                          - name
                          - prometheus
                          type: object
                        maxItems: 8
                        type: array
                        x-kubernetes-list-map-keys: &id043
                        - name
                        x-kubernetes-list-type: map
                        description: What must hold before each drain of a rollout, and throughout its
                          bake.
                      hooks:
                        description: Jobs that run at five points of a rollout. Those of one point run
                          one after another.
                        properties:
                          beforePool:
                            items:
                              description: A Job that the operator makes from a CronJob's template, and
                                waits for.
                              properties:
                                job:
                                  description: A suspended CronJob in the workload cluster, as namespace/name.
                                    Its annotation nodepoolset.dev/sets must name this set.
                                  maxLength: 317
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                timeout:
                                  maxLength: 32
                                  type: string
                                  x-kubernetes-validations: &id009
                                  - message: must be a duration with a unit (ms, s, m, h or d), such as
                                      90s or 1h30m
                                    rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                                  - message: must be longer than 0, such as 15m
                                    rule: self.matches('[1-9]')
                                  description: A Job that runs longer than this has failed. Defaults to
                                    10m.
                                onFailure:
                                  enum: *id001
                                  type: string
                                  description: Block, the default, runs the Job again with backoff until
                                    it succeeds. Continue records a warning and goes on.
                              required: *id002
                              type: object
                            maxItems: 4
                            type: array
                            x-kubernetes-list-map-keys: *id005
                            x-kubernetes-list-type: map
                            description: Before the first node of the pool is replaced.
                          beforeDrain:
                            items:
                              description: A Job that the operator makes from a CronJob's template, and
                                waits for.
                              properties:
                                job:
                                  description: A suspended CronJob in the workload cluster, as namespace/name.
                                    Its annotation nodepoolset.dev/sets must name this set.
                                  maxLength: 317
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                timeout:
                                  maxLength: 32
                                  type: string
                                  x-kubernetes-validations: &id044
                                  - message: must be a duration with a unit (ms, s, m, h or d), such as
                                      90s or 1h30m
                                    rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                                  - message: must be longer than 0, such as 15m
                                    rule: self.matches('[1-9]')
                                  description: A Job that runs longer than this has failed. Defaults to
                                    10m.
                                onFailure:
                                  enum: *id006
                                  type: string
                                  description: Block, the default, runs the Job again with backoff until
                                    it succeeds. Continue records a warning and goes on.
                                undo:
                                  maxLength: 317
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                  description: A CronJob, as namespace/name, whose Job runs if the drain
                                    is undone.
                              required: *id007
                              type: object
                            maxItems: 4
                            type: array
                            x-kubernetes-list-map-keys: *id008
                            x-kubernetes-list-type: map
                            description: Before a node is cordoned.
                          afterDrain:
                            items:
                              description: A Job that the operator makes from a CronJob's template, and
                                waits for.
                              properties:
                                job:
                                  description: A suspended CronJob in the workload cluster, as namespace/name.
                                    Its annotation nodepoolset.dev/sets must name this set.
                                  maxLength: 317
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                timeout:
                                  maxLength: 32
                                  type: string
                                  x-kubernetes-validations: *id009
                                  description: A Job that runs longer than this has failed. Defaults to
                                    10m.
                                onFailure:
                                  enum: *id001
                                  type: string
                                  description: Block, the default, runs the Job again with backoff until
                                    it succeeds. Continue records a warning and goes on.
                              required: *id002
                              type: object
                            maxItems: 4
                            type: array
                            x-kubernetes-list-map-keys: *id010
                            x-kubernetes-list-type: map
                            description: Once a node's pods have left, and before its machine is removed.
                          afterReady:
                            items:
                              description: A Job that the operator makes from a CronJob's template, and
                                waits for.
                              properties:
                                job:
                                  description: A suspended CronJob in the workload cluster, as namespace/name.
                                    Its annotation nodepoolset.dev/sets must name this set.
                                  maxLength: 317
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                timeout:
                                  maxLength: 32
                                  type: string
                                  x-kubernetes-validations: *id009
                                  description: A Job that runs longer than this has failed. Defaults to
                                    10m.
                                onFailure:
                                  enum: *id001
                                  type: string
                                  description: Block, the default, runs the Job again with backoff until
                                    it succeeds. Continue records a warning and goes on.
                              required: *id002
                              type: object
                            maxItems: 4
                            type: array
                            x-kubernetes-list-map-keys: *id011
                            x-kubernetes-list-type: map
                            description: On each new node. It takes no other pods until they have passed.
                          afterPool:
                            items:
                              description: A Job that the operator makes from a CronJob's template, and
                                waits for.
                              properties:
                                job:
                                  description: A suspended CronJob in the workload cluster, as namespace/name.
                                    Its annotation nodepoolset.dev/sets must name this set.
                                  maxLength: 317
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                timeout:
                                  maxLength: 32
                                  type: string
                                  x-kubernetes-validations: *id009
                                  description: A Job that runs longer than this has failed. Defaults to
                                    10m.
                                onFailure:
                                  enum: *id001
                                  type: string
                                  description: Block, the default, runs the Job again with backoff until
                                    it succeeds. Continue records a warning and goes on.
                              required: *id002
                              type: object
                            maxItems: 4
                            type: array
                            x-kubernetes-list-map-keys: *id012
                            x-kubernetes-list-type: map
                            description: After the pool's last node and its bake.
                        type: object
                    type: object
                  maintenanceWindows:
                    items:
                      description: A time in which nodes may be drained.
                      properties:
                        schedule:
                          description: When it opens, as five cron fields, such as "0 2 * * sat".
                          maxLength: 128
                          type: string
                        duration:
                          description: How long it stays open, in real time, whatever the clocks do.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or
                              1h30m
                            rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                          - message: must be whole minutes, hours or days, and more than 0, such as 4h
                              or 1h30m
                            rule: self.matches('^([0-9]+[mhd])+$') && self.matches('[1-9]')
                        timeZone:
                          default: UTC
                          description: The schedule's zone, such as Europe/Berlin.
                          maxLength: 64
                          type: string
                      required:
                      - schedule
                      - duration
                      type: object
                    maxItems: 16
                    type: array
                    description: Nodes are replaced and drained only while one of these is open. Creation,
                      scale-up and cleaning up after a revert do not wait.
                type: object
              nodePools:
                description: The pools, in the order in which they are created and updated.
                items:
                  description: Identical machines. A change to version, machineType, image, bootDiskSizeGB,
                    placement, reservation, config or rolloutToken is a new revision, and replaces the
                    nodes.
                  properties:
                    name:
                      description: Unique in the set. Nodes carry it in the label nodepoolset.dev/pool.
                        A new name is a new pool.
                      maxLength: 40
                      type: string
                      x-kubernetes-validations:
                      - message: must be lowercase letters, digits and '-', with no '-' at either end
                        rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?)$')
                    replicas:
                      maximum: 5000
                      minimum: 0
                      type: integer
                      description: The number of nodes, over all zones. With autoscaling it is optional,
                        and only the size that the pool starts at. A pool of the backend nodes has none.
                        Without it, a pool with existing keeps the size that its groups have.
                    autoscaling:
                      description: Bounds for the provider's autoscaler, over all zones. With onDemand,
                        for each group.
                      properties:
                        minReplicas:
                          default: 0
                          description: The fewest nodes.
                          maximum: 5000
                          minimum: 0
                          type: integer
                        maxReplicas:
                          description: The most nodes, besides surge.
                          maximum: 5000
                          minimum: 1
                          type: integer
                      required:
                      - maxReplicas
                      type: object
                      x-kubernetes-validations:
                      - message: minReplicas must be at most maxReplicas
                        rule: self.minReplicas <= self.maxReplicas
                    onDemand:
                      description: Makes this entry a template. Unschedulable Pods that select cloud.google.com/gke-placement-group
                        get one compact group per value.
                      properties:
                        namespaces:
                          description: The workload cluster's namespaces whose Pods may ask.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        maxGroups:
                          default: 4
                          description: The most groups at once.
                          maximum: 50
                          minimum: 1
                          type: integer
                        idleTimeout:
                          default: 10m
                          description: A group that no Pod has selected for this long is drained and removed.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or
                              1h30m
                            rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                      required:
                      - namespaces
                      type: object
                    zones:
                      items:
                        maxLength: 63
                        pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: set
                      description: The zones to spread the nodes over. Dropping one drains it. By default
                        the nodes stay in the zones they are in, and a new pool uses the backend's.
                    labels:
                      additionalProperties:
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                        type: string
                      maxProperties: 64
                      type: object
                      x-kubernetes-validations:
                      - message: each key must be an optional DNS prefix and '/', then up to 63 letters,
                          digits, '-', '_' or '.', with a letter or digit at each end
                        rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      - message: the prefix of a key, before '/', must be at most 253 characters
                        rule: self.all(key, key.indexOf('/') <= 253)
                      description: Labels on every node. Changed in place.
                    taints:
                      items:
                        description: A taint on every node of the pool.
                        properties:
                          key:
                            description: The taint's key.
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            type: string
                            x-kubernetes-validations: &id013
                            - message: the prefix of a key, before '/', must be at most 253 characters
                              rule: self.indexOf('/') <= 253
                          value:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                            type: string
                            description: The taint's value.
                          effect:
                            description: What happens to pods that do not tolerate the taint.
                            enum: &id014
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                        required: &id015
                        - key
                        - effect
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-map-keys:
                      - key
                      - effect
                      x-kubernetes-list-type: map
                      description: 'Taints on every node. Changed in place, except that a new NoExecute
                        taint replaces the nodes: put on a running node, it would evict pods without regard
                        to their PDBs.'
                    startupTaints:
                      items:
                        description: A taint on every node of the pool.
                        properties:
                          key:
                            description: The taint's key.
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            type: string
                            x-kubernetes-validations: *id013
                          value:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                            type: string
                            description: The taint's value.
                          effect:
                            description: What happens to pods that do not tolerate the taint.
                            enum: *id014
                            type: string
                        required: *id015
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-map-keys:
                      - key
                      - effect
                      x-kubernetes-list-type: map
                      description: Taints that a new node starts with and that an agent on it removes.
                        The node is not available while it has one. The operator never puts them on a
                        running node, or removes them.
                    version:
                      maxLength: 512
                      type: string
                      description: The Kubernetes version of the nodes. Defaults to spec.version.
                    machineType:
                      maxLength: 512
                      type: string
                      description: The provider's name for the machine size. Defaults to the backend's.
                    image:
                      maxLength: 512
                      type: string
                      description: The provider's name for the node image. Defaults to the backend's.
                    bootDiskSizeGB:
                      maximum: 65536
                      minimum: 1
                      type: integer
                      description: The size of the boot disk. Defaults to the backend's.
                    placement:
                      description: Puts the machines close together, in one zone. The pool then rolls
                        old node first, unless its strategy says otherwise.
                      properties:
                        type:
                          enum:
                          - Compact
                          description: Compact is the only type.
                          type: string
                        policyName:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                          description: A placement policy that exists at the provider. Pools that share
                            it share its limit.
                      required: *id016
                      type: object
                    reservation:
                      description: Which reserved capacity the machines use.
                      properties:
                        affinity:
                          description: Specific uses only the named reservation, Any whichever matches,
                            and None none.
                          enum: *id017
                          type: string
                        name:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                          description: The reservation, with Specific.
                        project:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                          description: The project that shares the reservation, if it is another.
                      required: *id018
                      type: object
                      x-kubernetes-validations:
                      - message: affinity Specific needs a name, and only Specific takes a name or a project
                        rule: 'self.affinity == ''Specific'' ? has(self.name) : !has(self.name) && !has(self.project)'
                    config:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: Settings that only this backend knows. The operator checks them.
                    rolloutToken:
                      maxLength: 512
                      type: string
                      description: Any new value replaces every node of this pool.
                    maxNodeAge:
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                        rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                      - message: must be longer than 0, such as 15m
                        rule: self.matches('[1-9]')
                      description: A node that is older than this is replaced, in a maintenance window
                        if there are any.
                    repairAfter:
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                        rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
                      - message: must be longer than 0, such as 15m
                        rule: self.matches('[1-9]')
                      description: A node that has been NotReady this long is replaced, one at a time,
                        unless more than a third of the pool is unhealthy.
                    deletionPolicy:
                      enum: *id004
                      type: string
                      description: What happens to the machines when the pool is dropped or the set is
                        deleted. Defaults to spec.deletionPolicy.
                    dependsOn:
                      items:
                        maxLength: 40
                        type: string
                        x-kubernetes-validations:
                        - message: must be lowercase letters, digits and '-', with no '-' at either end
                          rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?)$')
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: set
                      description: Pools earlier in the list that must be Ready or Skipped before this
                        one starts.
                    adopt:
                      items:
                        description: A pool that the provider already has.
                        properties:
                          name:
                            description: The provider's name for it.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          replace:
                            default: false
                            description: Whether to take it over although it differs from the spec, and
                              replace what differs.
                            type: boolean
                        required:
                        - name
                        type: object
                      maxItems: 16
                      type: array
                      description: Provider pools to take over. One that matches the template keeps its
                        nodes. An entry that has been used has no further effect.
                    existing:
                      items:
                        maxLength: 255
                        minLength: 1
                        type: string
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                      description: Provider groups that someone else defines. The operator never creates,
                        renames or deletes them. It replaces the machines that the provider would build
                        differently now, so the pool has no template fields. No two of the groups may
                        share a zone.
                    updateStrategy:
                      description: How this pool's nodes are replaced. Fields left out come from spec.nodePoolUpdatePolicy.updateStrategy.
                      properties:
                        type:
                          enum: *id019
                          type: string
                          description: RollingUpdate, the default, replaces a few nodes at a time. BlueGreen
                            brings up every new node first. InPlace, for the backend nodes, keeps each
                            machine and runs a Job on it.
                        rollingUpdate:
                          description: How many of a pool's nodes are replaced at once. The two must not
                            both be 0.
                          properties:
                            maxSurge:
                              maxLength: 8
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations: *id020
                              description: 'Extra machines that the pool may have during an update: a
                                number, or a percentage of replicas, rounded up. Defaults to 1, and in
                                a compact pool to 0.'
                            maxUnavailable:
                              maxLength: 8
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations: *id021
                              description: 'Nodes that may be taken out before their replacement is ready:
                                a number, or a percentage of replicas, rounded down. Defaults to 0, and
                                in a compact pool with no surge to 1.'
                            spareCapacity:
                              description: Lets an old node go before its replacement exists, if its pods
                                fit on the new nodes that are already there. Its machine's place in the
                                quota then boots the next new node. Write {} for the defaults.
                              properties:
                                maxUnavailable:
                                  maxLength: 8
                                  x-kubernetes-int-or-string: true
                                  x-kubernetes-validations: *id022
                                  description: 'How many nodes the pool may be short of meanwhile: a number,
                                    or a percentage of replicas, rounded down. Defaults to 33%. 0 turns
                                    it off.'
                                maxUtilization:
                                  maxLength: 4
                                  type: string
                                  x-kubernetes-validations: *id023
                                  description: No new node is planned to have more than this share of
                                    any resource requested. Defaults to 85%.
                              type: object
                          type: object
                        blueGreen:
                          description: Settings for the type BlueGreen.
                          properties:
                            soak:
                              maxLength: 32
                              type: string
                              x-kubernetes-validations: *id024
                              description: How long the drained old nodes stay, so that a revert is instant.
                                Defaults to 1h.
                          type: object
                        inPlace:
                          description: Settings for the type InPlace, which drains a node and runs a Job
                            on it.
                          properties:
                            job:
                              maxLength: 317
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                              description: A suspended CronJob in the workload cluster, as namespace/name,
                                whose Job updates one node. Its annotation nodepoolset.dev/sets must name
                                this set. Required.
                            expect:
                              enum: *id025
                              type: string
                              description: With Ready, the default, the Job must succeed. With Reboot,
                                the node's boot ID must change, whatever becomes of the Job. The node
                                must then be Ready.
                            maxUnavailable:
                              maxLength: 8
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations: *id026
                              description: 'Nodes that may be out of service at once, failed ones included:
                                a number, or a percentage of the pool, rounded down to at least 1. Defaults
                                to 1.'
                            timeout:
                              maxLength: 32
                              type: string
                              x-kubernetes-validations: *id027
                              description: How long a node may take from the creation of its Job until
                                it is verified. Defaults to 30m.
                          type: object
                        minReadyTime:
                          maxLength: 32
                          type: string
                          x-kubernetes-validations: *id028
                          description: A new node counts once it has been ready this long. Defaults to
                            0s.
                        readinessGates:
                          items:
                            description: Something that a new node must show, besides Ready, before it
                              counts.
                            properties:
                              conditionType:
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                type: string
                                x-kubernetes-validations: *id029
                                description: A node condition that must be True.
                              allocatable:
                                additionalProperties:
                                  pattern: ^[0-9]{1,18}([.][0-9]{1,9})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                                  x-kubernetes-int-or-string: true
                                maxProperties: 8
                                type: object
                                description: 'The least that the node must offer of each resource, such
                                  as nvidia.com/gpu: "8".'
                              daemonSet:
                                maxLength: 317
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                                description: A DaemonSet, as namespace/name, whose pod on the node must
                                  be Ready.
                            type: object
                          maxItems: 8
                          type: array
                          x-kubernetes-validations: *id030
                          description: What a node must show, besides Ready, to count. Outdated nodes
                            are exempt.
                        drain:
                          description: What a drain waits for, and what it may destroy.
                          properties:
                            localVolumes:
                              enum: *id031
                              type: string
                              description: With Block, the default, a node that holds a bound local PersistentVolume
                                is not drained. With Discard, the node is replaced and the volume's data
                                is lost.
                            waitForJobs:
                              maxLength: 32
                              type: string
                              x-kubernetes-validations: *id032
                              description: How long to wait for a pod that ends by itself and is annotated
                                not to be disrupted, before reporting it as a blocker. It is never evicted.
                                Defaults to 1h.
                            protectWithoutPDB:
                              maxLength: 32
                              type: string
                              x-kubernetes-validations: *id033
                              description: How long the last ready replica of a workload with no PodDisruptionBudget
                                waits for another replica to be ready before it is evicted. Defaults to
                                5m. 0s turns the wait off.
                            stopDaemonPods:
                              type: boolean
                              description: Whether to evict DaemonSet pods, so that they stop gracefully,
                                just before the machine is removed. Defaults to false.
                            removeAfter:
                              maxLength: 32
                              type: string
                              x-kubernetes-validations: *id034
                              description: How long to keep a drained machine, so that load balancers
                                can deregister it. Defaults to 0s.
                            surgeSingleReplicas:
                              type: boolean
                              description: Whether to restart a Deployment with one replica, so that its
                                new pod is ready before the old one stops. Two copies then run for a while.
                                The annotation nodepoolset.dev/surge on a Deployment overrides this. Defaults
                                to false.
                          type: object
                        progressDeadline:
                          maxLength: 32
                          type: string
                          x-kubernetes-validations: *id035
                          description: Overrides spec.nodePoolUpdatePolicy.progressDeadline.
                        approval:
                          enum: *id036
                          type: string
                          description: With Manual, each rollout of the pool waits for kubectl nps approve.
                            Defaults to Automatic.
                        bake:
                          maxLength: 32
                          type: string
                          x-kubernetes-validations: *id037
                          description: How long the pool runs on its new nodes, with its checks passing,
                            before its rollout ends. Defaults to 0s.
                        checks:
                          items:
                            description: Something that must hold before each drain of a rollout, and
                              throughout its bake.
                            properties:
                              name:
                                description: Unique in the list. Status and Events use it.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              prometheus:
                                description: An instant query. Every value that it returns must be within
                                  the bounds.
                                properties:
                                  secretRef:
                                    description: Where to ask.
                                    properties:
                                      name:
                                        description: A Secret in the set's own namespace, with the key
                                          url and optionally the key token.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required: *id038
                                    type: object
                                  query:
                                    description: PromQL that returns a scalar or an instant vector.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                  min:
                                    pattern: ^-?[0-9]{1,18}([.][0-9]{1,18})?([eE][-+]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                    description: 'The lowest value that passes. Quote a fraction: "0.99".'
                                  max:
                                    pattern: ^-?[0-9]{1,18}([.][0-9]{1,18})?([eE][-+]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                    description: 'The highest value that passes. Quote a fraction: "0.01".'
                                required: *id039
                                type: object
                                x-kubernetes-validations: *id040
                              onFailure:
                                enum: *id041
                                type: string
                                description: Pause, the default, stops the pool until the check passes
                                  again. Rollback returns the pool to its previous template.
                            required: *id042
                            type: object
                          maxItems: 8
                          type: array
                          x-kubernetes-list-map-keys: *id043
                          x-kubernetes-list-type: map
                          description: What must hold before each drain of a rollout, and throughout its
                            bake.
                        hooks:
                          description: Jobs that run at five points of a rollout. Those of one point run
                            one after another.
                          properties:
                            beforePool:
                              items:
                                description: A Job that the operator makes from a CronJob's template,
                                  and waits for.
                                properties:
                                  job:
                                    description: A suspended CronJob in the workload cluster, as namespace/name.
                                      Its annotation nodepoolset.dev/sets must name this set.
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  timeout:
                                    maxLength: 32
                                    type: string
                                    x-kubernetes-validations: *id009
                                    description: A Job that runs longer than this has failed. Defaults
                                      to 10m.
                                  onFailure:
                                    enum: *id001
                                    type: string
                                    description: Block, the default, runs the Job again with backoff until
                                      it succeeds. Continue records a warning and goes on.
                                required: *id002
                                type: object
                              maxItems: 4
                              type: array
                              x-kubernetes-list-map-keys: *id005
                              x-kubernetes-list-type: map
                              description: Before the first node of the pool is replaced.
                            beforeDrain:
                              items:
                                description: A Job that the operator makes from a CronJob's template,
                                  and waits for.
                                properties:
                                  job:
                                    description: A suspended CronJob in the workload cluster, as namespace/name.
                                      Its annotation nodepoolset.dev/sets must name this set.
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  timeout:
                                    maxLength: 32
                                    type: string
                                    x-kubernetes-validations: *id044
                                    description: A Job that runs longer than this has failed. Defaults
                                      to 10m.
                                  onFailure:
                                    enum: *id006
                                    type: string
                                    description: Block, the default, runs the Job again with backoff until
                                      it succeeds. Continue records a warning and goes on.
                                  undo:
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                    description: A CronJob, as namespace/name, whose Job runs if the drain
                                      is undone.
                                required: *id007
                                type: object
                              maxItems: 4
                              type: array
                              x-kubernetes-list-map-keys: *id008
                              x-kubernetes-list-type: map
                              description: Before a node is cordoned.
                            afterDrain:
                              items:
                                description: A Job that the operator makes from a CronJob's template,
                                  and waits for.
                                properties:
                                  job:
                                    description: A suspended CronJob in the workload cluster, as namespace/name.
                                      Its annotation nodepoolset.dev/sets must name this set.
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  timeout:
                                    maxLength: 32
                                    type: string
                                    x-kubernetes-validations: *id009
                                    description: A Job that runs longer than this has failed. Defaults
                                      to 10m.
                                  onFailure:
                                    enum: *id001
                                    type: string
                                    description: Block, the default, runs the Job again with backoff until
                                      it succeeds. Continue records a warning and goes on.
                                required: *id002
                                type: object
                              maxItems: 4
                              type: array
                              x-kubernetes-list-map-keys: *id010
                              x-kubernetes-list-type: map
                              description: Once a node's pods have left, and before its machine is removed.
                            afterReady:
                              items:
                                description: A Job that the operator makes from a CronJob's template,
                                  and waits for.
                                properties:
                                  job:
                                    description: A suspended CronJob in the workload cluster, as namespace/name.
                                      Its annotation nodepoolset.dev/sets must name this set.
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  timeout:
                                    maxLength: 32
                                    type: string
                                    x-kubernetes-validations: *id009
                                    description: A Job that runs longer than this has failed. Defaults
                                      to 10m.
                                  onFailure:
                                    enum: *id001
                                    type: string
                                    description: Block, the default, runs the Job again with backoff until
                                      it succeeds. Continue records a warning and goes on.
                                required: *id002
                                type: object
                              maxItems: 4
                              type: array
                              x-kubernetes-list-map-keys: *id011
                              x-kubernetes-list-type: map
                              description: On each new node. It takes no other pods until they have passed.
                            afterPool:
                              items:
                                description: A Job that the operator makes from a CronJob's template,
                                  and waits for.
                                properties:
                                  job:
                                    description: A suspended CronJob in the workload cluster, as namespace/name.
                                      Its annotation nodepoolset.dev/sets must name this set.
                                    maxLength: 317
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  timeout:
                                    maxLength: 32
                                    type: string
                                    x-kubernetes-validations: *id009
                                    description: A Job that runs longer than this has failed. Defaults
                                      to 10m.
                                  onFailure:
                                    enum: *id001
                                    type: string
                                    description: Block, the default, runs the Job again with backoff until
                                      it succeeds. Continue records a warning and goes on.
                                required: *id002
                                type: object
                              maxItems: 4
                              type: array
                              x-kubernetes-list-map-keys: *id012
                              x-kubernetes-list-type: map
                              description: After the pool's last node and its bake.
                          type: object
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: replicas is required, unless the pool has autoscaling, existing or a selector
                    rule: has(self.replicas) || has(self.autoscaling) || has(self.existing) || has(self.config)
                  - message: onDemand needs autoscaling.maxReplicas, the most nodes in each group
                    rule: '!has(self.onDemand) || has(self.autoscaling)'
                  - message: compact placement needs a single zone; list only one in zones
                    rule: '!has(self.placement) && !has(self.onDemand) || self.?zones.orValue([]).size()
                      <= 1'
                maxItems: 200
                type: array
                x-kubernetes-validations:
                - message: two pools have the same name; give each its own
                  rule: '[self.map(pool, pool.name)].all(names, names.all(name, names.indexOf(name) ==
                    names.lastIndexOf(name)))'
            required:
            - backend
            - nodePools
            type: object
            x-kubernetes-validations:
            - message: a pool has both maxSurge and maxUnavailable 0, so its nodes could never be replaced;
                set one of them to 1 or more in updateStrategy.rollingUpdate (maxUnavailable defaults
                to 0)
              rule: '!self.nodePools.exists(pool, pool.?updateStrategy.?rollingUpdate.?maxSurge.orValue(self.?nodePoolUpdatePolicy.?updateStrategy.?rollingUpdate.?maxSurge.orValue(1))
                in [dyn(0), dyn(''0''), dyn(''0%'')] && pool.?updateStrategy.?rollingUpdate.?maxUnavailable.orValue(self.?nodePoolUpdatePolicy.?updateStrategy.?rollingUpdate.?maxUnavailable.orValue(has(pool.placement)
                || has(pool.onDemand) ? 1 : 0)) in [dyn(0), dyn(''0''), dyn(''0%'')] && pool.?updateStrategy.?type.orValue(self.?nodePoolUpdatePolicy.?updateStrategy.?type.orValue(''RollingUpdate''))
                == ''RollingUpdate'')'
            - message: replicas is required, unless the pool has autoscaling, existing or a selector
              rule: self.backend.name == 'nodes' || self.nodePools.all(pool, has(pool.replicas) || has(pool.autoscaling)
                || has(pool.existing) || !has(pool.config))
            - message: BlueGreen cannot be combined with placement.policyName; give that pool the type
                RollingUpdate, or drop the name
              rule: '!self.nodePools.exists(pool, pool.?placement.?policyName.hasValue() && pool.?updateStrategy.?type.orValue(self.?nodePoolUpdatePolicy.?updateStrategy.?type.orValue(''''))
                == ''BlueGreen'')'
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - rule: self.metadata.name.size() <= 63
          message: metadata.name must be at most 63 characters, because nodes carry it in a label

groups:
- name: nodepoolset
  rules:
  - alert: NodePoolSetStuck
    expr: max by (namespace, set) (nodepoolset_phase{phase="Stuck"}) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.set }} is Stuck; kubectl describe nodepoolset says why"
  - alert: NodePoolSetClusterUnreachable
    expr: max by (namespace, set) (nodepoolset_pool_blocked{reason="ClusterUnreachable"}) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "The cluster of {{ $labels.namespace }}/{{ $labels.set }} cannot be reached, or refuses a patch to a Node"
  - alert: NodePoolSetOperatorHasNoLeader
    expr: absent(nodepoolset_leader == 1)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of the operator leads, so rollouts stand still
  - alert: NodePoolSetAwaitsApproval
    expr: max by (namespace, set, pool) (nodepoolset_pool_awaiting_approval) == 1
    labels: {severity: info}
    annotations:
      summary: "Pool {{ $labels.pool }} waits for kubectl nps approve {{ $labels.set }} {{ $labels.pool }} -n {{ $labels.namespace }}"
  - alert: NodePoolSetCheckFailed
    expr: max by (namespace, set, pool, check) (nodepoolset_pool_check{result="Failed"}) == 1
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: "Check {{ $labels.check }} fails, and holds pool {{ $labels.pool }} of {{ $labels.namespace }}/{{ $labels.set }}"
  - alert: NodePoolSetCheckUnknown
    expr: max by (namespace, set, pool, check) (nodepoolset_pool_check{result="Unknown"}) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "Check {{ $labels.check }} cannot be evaluated, and holds pool {{ $labels.pool }} of {{ $labels.namespace }}/{{ $labels.set }}"
  - alert: NodePoolSetHookFailed
    # The range keeps it one alert while the hook is retried.
    expr: max by (namespace, set, pool) (max_over_time(nodepoolset_pool_blocked{reason="HookFailed"}[5m])) == 1
    labels: {severity: warning}
    annotations:
      summary: "A hook of pool {{ $labels.pool }} of {{ $labels.namespace }}/{{ $labels.set }} has failed; kubectl nps status says why"
  - alert: NodePoolSetUpdateFailed
    expr: max by (namespace, set, pool) (nodepoolset_pool_blocked{reason="UpdateFailed"}) == 1
    labels: {severity: warning}
    annotations:
      summary: "A node of pool {{ $labels.pool }} of {{ $labels.namespace }}/{{ $labels.set }} failed its update, and stays cordoned; kubectl nps status says why"
  - alert: NodePoolSetRolledBack
    expr: max by (namespace, set, pool) (nodepoolset_pool_rolled_back) == 1
    labels: {severity: warning}
    annotations:
      summary: "Pool {{ $labels.pool }} of {{ $labels.namespace }}/{{ $labels.set }} is rolled back, and does not follow its spec"
  - alert: NodePoolSetRolloutEnded
    expr: time() - max by (namespace, set, cause) (nodepoolset_rollout_end_timestamp_seconds) < 600
    labels: {severity: info}
    annotations:
      summary: "The rollout ({{ $labels.cause }}) of {{ $labels.namespace }}/{{ $labels.set }} has ended; kubectl nps history says how"
  - alert: NodePoolSetHistoryUnavailable
    expr: max by (namespace, set) (nodepoolset_condition{type="HistoryUnavailable"}) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "The rollouts of {{ $labels.namespace }}/{{ $labels.set }} are not recorded; kubectl describe nodepoolset says why"

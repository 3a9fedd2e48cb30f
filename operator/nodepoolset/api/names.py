"""Names that are stored in users' clusters, and so can never change."""

GROUP = "nodepoolset.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
KIND = "NodePoolSet"
PLURAL = "nodepoolsets"
QUOTA_KIND = "SurgeQuota"
QUOTA_PLURAL = "surgequotas"

FINALIZER = f"{GROUP}/pools"

SET_LABEL = f"{GROUP}/set"
POOL_LABEL = f"{GROUP}/pool"
REVISION_LABEL = f"{GROUP}/revision"
SET_UID_LABEL = f"{GROUP}/set-uid"
HOOK_LABEL = f"{GROUP}/hook"
DEMAND_LABEL = f"{GROUP}/on-demand"

PAUSED_ANNOTATION = f"{GROUP}/paused"
PAUSE_REASON_ANNOTATION = f"{GROUP}/pause-reason"
APPROVED_ANNOTATION = f"{GROUP}/approved"
ROLLBACK_ANNOTATION = f"{GROUP}/rollback"
SETS_ANNOTATION = f"{GROUP}/sets"
FOLLOWERS_ANNOTATION = f"{GROUP}/followers"
SKIP_ANNOTATION = f"{GROUP}/skip"
DOWNGRADE_ANNOTATION = f"{GROUP}/downgrade-from"
REPLACE_ANNOTATION = f"{GROUP}/replace"
EVICT_ANNOTATION = f"{GROUP}/evict"
SURGE_ANNOTATION = f"{GROUP}/surge"
RESTARTED_FOR_ANNOTATION = f"{GROUP}/restarted-for"
GANG_ANNOTATION = f"{GROUP}/gang"
RETRY_UPDATE_ANNOTATION = f"{GROUP}/retry-update"
ACCEPT_UPDATE_ANNOTATION = f"{GROUP}/accept-update"
MARKS_ANNOTATION = f"{GROUP}/marks"

OUTDATED_TAINT = f"{GROUP}/outdated"
GANG_MOVING_TAINT = f"{GROUP}/gang-moving"
REMOVING_TAINT = f"{GROUP}/removing"
# The cluster autoscaler ignores a taint with this prefix when it decides which group to grow.
AFTER_READY_TAINT = "startup-taint.cluster-autoscaler.kubernetes.io/nodepoolset-after-ready"

PLACEMENT_GROUP_LABEL = "cloud.google.com/gke-placement-group"
POLICY_NAME_LABEL = "cloud.google.com/placement-policy-name"
MACHINE_FAMILY_LABEL = "cloud.google.com/machine-family"
NO_SCALE_DOWN_ANNOTATION = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

EXCLUDE_FROM_LOAD_BALANCERS_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers"
TEMPLATE_HASH_LABEL = "pod-template-hash"
HOSTNAME_LABEL = "kubernetes.io/hostname"
CONTROL_PLANE_LABELS = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
INSTANCE_TYPE_LABEL = "node.kubernetes.io/instance-type"
ZONE_LABEL = "topology.kubernetes.io/zone"
UNSCHEDULABLE_TAINT = "node.kubernetes.io/unschedulable"


def entry_of(pool: str) -> str:
    """A pool's name in spec.nodePools. In status, a group made on demand has a longer one."""
    return pool.partition("/")[0]


def namespace_of(key: str) -> str:
    """For an object that is named as namespace/name."""
    return key.partition("/")[0]

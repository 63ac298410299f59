# All that Cordon needs in the namespace of its sandboxes:
#   kubectl apply --namespace NAME --filename role.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: cordon}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: cordon}
rules:
  # Patch extends a Job's deadline. With list and watch, kubectl sees it go.
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
  - {apiGroups: [""], resources: [pods/attach], verbs: [create, get]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  # Only an event tells why a Job has no pod.
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: cordon}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cordon}
subjects: [{kind: ServiceAccount, name: cordon}]

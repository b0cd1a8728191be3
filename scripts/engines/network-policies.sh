#!/bin/bash
# A fake network plugin for the test cluster: blocks the traffic of each Pod that a NetworkPolicy selects.
# Like a real plugin, it acts shortly after the Pod starts. It ignores the namespace "unenforced".
set -u

# The blocking rules must precede the rule that delivers to the node's local addresses.
ip rule add priority 100 lookup local
ip rule delete priority 0

# is_selected NAMESPACE LABELS
is_selected() {
  local selector
  for selector in $(kubectl get networkpolicies -n "$1" -o 'jsonpath={.items[*].spec.podSelector.matchLabels}'); do
    [[ $2 == *"${selector//[\{\}]/}"* ]] && return
  done
  return 1
}

declare -A seen
kubectl get pods --all-namespaces --watch --field-selector metadata.namespace!=unenforced,status.phase=Running \
  -o 'jsonpath={.metadata.uid} {.metadata.namespace} {.status.podIP} {.metadata.labels}{"\n"}' |
  while read -r pod namespace address labels; do
    [[ ${seen[$pod]-} == "$labels" ]] && continue
    seen[$pod]=$labels
    ip rule delete from "$address" prohibit 2>/dev/null
    if is_selected "$namespace" "$labels"; then ip rule add priority 1 from "$address" prohibit; fi
  done

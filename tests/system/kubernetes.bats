#!/usr/bin/env bats
# The chart and the image in a real Kubernetes. Three nodes have RDMA ports on the double, and one has none.

load ../kubernetes/cluster

setup_file() {
  local node
  "$SOURCE/scripts/release" x86_64
  install_kubernetes
  build_image
  fleet_make 4
  start_control_plane
  for image in debian:latest "fabricprobe:$(program_version)"; do
    buildah push --quiet "localhost/$image" "docker-archive:$FLEET/${image%:*}.tar:localhost/$image"
  done
  for node in $(fleet_nodes); do start_kubelet "$node" "$FLEET"/*.tar; done
  eventually 180 kubectl wait --for condition=Ready node/worker-n{1..4}
  for node in n1 n2 n3; do offer_rdma $node; done
}

teardown() {
  [[ ${BATS_TEST_COMPLETED:-} ]] || {
    kubectl --namespace fabricprobe get pods,events --output wide
    pod_logs | tail --lines=30
    tail --lines=5 "$FLEET"/{n1,servers/dns}.log
  } | cut --characters=-300
}
teardown_file() { kubernetes_down; }

pod_logs() { kubectl --namespace fabricprobe logs --selector app.kubernetes.io/name=fabricprobe --tail=-1; }
in_a_pod() { kubectl --namespace fabricprobe exec daemonset/fabricprobe -- fabricprobe "$@"; }
rolled_out() { kubectl --namespace fabricprobe rollout status daemonset/fabricprobe --timeout 3m; }
all_pass() { passing n1 16 && passing n2 16 && passing n3 16; }
upgrade() { helm upgrade fabricprobe "$SOURCE/packaging/helm/fabricprobe" --namespace fabricprobe --reuse-values "$@" && rolled_out; }

@test "helm install ends in passing links between nodes that go by their Kubernetes names" {
  echo 'SwitchName=leaf1 Nodes=worker-n[1-3]' >"$FLEET/topology.conf"
  printf '%s\r\n' node,device,switch,switch_port worker-n2,mlx5_3,leaf1,swp7 >"$FLEET/cabling.csv"
  helm install fabricprobe "$SOURCE/packaging/helm/fabricprobe" --namespace fabricprobe --create-namespace \
    --set "image.repository=localhost/fabricprobe,config.sysfs_root=$FLEET/node/sys" \
    --set-file "topology=$FLEET/topology.conf,cabling=$FLEET/cabling.csv"
  rolled_out
  eventually 240 all_pass
  ask_node n1 /metrics | grep 'link_pass.*peer="worker-n2"'
  ask_node n2 /metrics | grep 'port_neighbor_info.*switch_port="swp7"'
  [[ $(pod_logs) != *'go by the order of their names'* ]]
  kubectl --namespace fabricprobe exec "$(kubectl --namespace fabricprobe get pods --field-selector spec.nodeName=worker-n2 --output name)" \
    -- fabricprobe doctor
}

@test "a rolling upgrade ends, and raises no fault" {
  kubectl --namespace fabricprobe logs --selector app.kubernetes.io/name=fabricprobe --follow >"$FLEET/old-pods" 3>&- &
  upgrade --set podAnnotations.upgraded=once
  wait $!
  eventually 240 all_pass
  [[ $(cat "$FLEET/old-pods" && pod_logs) != *'fault raised'* ]]
  [[ $(kubectl --namespace fabricprobe get pods --no-headers | wc --lines) == 3 ]]
}

@test "a slow port is named, with its switch port" {
  slow_port n2 mlx5_3 50 transmit
  is_named() { in_a_pod status --all | tee /dev/stderr | grep 'worker-n2.*mlx5_3:1.*slow'; }
  eventually 120 is_named
  ask_node n2 /api/v1/status | jq --exit-status '.faults[0].switch_port == "swp7"'
}

# shellcheck shell=bash
# Kubernetes from conda-forge on a fleet of the verbs double: the control plane and CoreDNS beside the switch, and a kubelet
# and Debian's containerd on each node. It needs root.

kubernetes_source=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=tests/double/common.bash
source "$kubernetes_source/../double/common.bash"
# shellcheck source=tests/dashboards/stack.bash
source "$kubernetes_source/../dashboards/stack.bash"
# shellcheck source=tests/packaging/roots.bash
source "$kubernetes_source/../packaging/roots.bash"

CONTROL_PLANE=198.18.0.254

install_kubernetes() {
  local tools=$BATS_FILE_TMPDIR/tools
  micromamba create --yes --quiet --prefix "$tools" --channel conda-forge kubernetes-server kubernetes-client kubernetes-helm etcd coredns runc
  use_debian "$BATS_FILE_TMPDIR/debian" bookworm amd64
  unpack_into "$tools" containerd
  export PATH=$tools/usr/bin:$PATH:$tools/bin
}

kubectl() { in_fleet "$BATS_FILE_TMPDIR/tools/bin/kubectl" --cache-dir "$FLEET/cache" "$@"; }
helm() { in_fleet "$BATS_FILE_TMPDIR/tools/bin/helm" "$@"; }

start_control_plane() {
  local part
  export KUBECONFIG=$FLEET/kubeconfig KUBECACHEDIR=$FLEET/cache
  cd "$FLEET" || return
  openssl genrsa -out accounts.key
  echo "$(openssl rand -hex 16),admin,1,system:masters" >tokens.csv
  (umask 077 && cat >"$KUBECONFIG") <<END
apiVersion: v1
kind: Config
clusters: [{name: it, cluster: {server: "https://$CONTROL_PLANE:6443", certificate-authority: $FLEET/certificates/apiserver.crt}}]
users: [{name: it, user: {token: "$(cut -d, -f1 tokens.csv)"}}]
contexts: [{name: it, context: {cluster: it, user: it}}]
current-context: it
END
  mkdir servers
  run_server servers etcd etcd --data-dir etcd
  run_server servers api kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certificates --token-auth-file tokens.csv \
    --{advertise,bind}-address=$CONTROL_PLANE --service-account-{key,signing-key}-file=accounts.key --service-account-issuer it \
    --service-cluster-ip-range 198.19.0.0/24 --kubelet-preferred-address-types InternalIP --allow-privileged
  eventually 120 kubectl get --raw /readyz
  for part in controller-manager scheduler; do
    run_server servers $part kube-$part --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
  done
  printf '%s\n' '. {' 'kubernetes cluster.local {' "kubeconfig $KUBECONFIG it" '}' '}' >Corefile
  run_server servers dns coredns
}

# start_kubelet NODE IMAGE_ARCHIVE...
start_kubelet() {
  on_node "$1" env -u LD_PRELOAD unshare --mount "$kubernetes_source/node" "$CONTROL_PLANE" "${@:2}" </dev/null &>"$FLEET/$1.log" 3>&- &
}

# offer_rdma NODE: as a device plugin would.
offer_rdma() {
  kubectl patch node "worker-$1" --subresource status --patch '{"status": {"capacity": {"rdma/rdma_shared_device_a": "63"}}}'
}

kubernetes_down() {
  stop_servers "$FLEET/servers"
  fleet_down
  find /sys/fs/cgroup -depth -type d -path '*/k8s.io*' -delete
}

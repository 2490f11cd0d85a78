#!/usr/bin/env bats
# The Helm chart, as far as it can be checked without a cluster.

# shellcheck source=tests/packaging/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

CHART=$SOURCE/packaging/helm/fabricprobe
EXTRAS=podMonitor.enabled=true,prometheusRule.enabled=true,dashboards.enabled=true

# Debian has no package of helm.
setup_file() {
  export KUBECONFIG=/dev/null PATH=$PATH:$BATS_FILE_TMPDIR/helm/bin
  command -v helm || ! command -v micromamba ||
    micromamba create --yes --quiet --prefix "$BATS_FILE_TMPDIR/helm" --channel conda-forge kubernetes-helm
}

setup() {
  command -v helm || skip 'neither helm nor micromamba is on PATH'
  cd "$BATS_FILE_TMPDIR" || return
}

# render TEMPLATE [FLAG...]
render() { helm template probe "$CHART" --namespace rdma --show-only "templates/$1.yaml" "${@:2}" 2>/dev/null; }

@test "it passes lint in each of its forms, and has the program's version" {
  helm lint --strict "$CHART"
  helm lint --strict "$CHART" --set "$EXTRAS,podMonitor.labels.release=x,prometheusRule.labels.release=x"
  helm lint --strict "$CHART" --set rdma.privileged=true,hostNetwork=false,stateHostPath=/state \
    --set existingSecret=key,web.tlsSecret=tls,web.basicAuthSecret=users
  grep -x "appVersion: $("$BUILD/fabricprobe" --version | cut -d' ' -f2)" "$CHART/Chart.yaml"
}

@test "the exporter accepts the chart's configuration and key" {
  render configmap --set config.ports.expected_count=8,config.control.interfaces=eth |
    sed '1,/config.yaml: |/d' >config.yaml
  render secret | sed -n 's/^  key: "\(.*\)"/\1/p' | base64 --decode >key
  chmod 440 key
  run -0 "$BUILD/fabricprobe" serve --check-config --config config.yaml
  [[ $output == *'each address of probe-fabricprobe.rdma.svc'* ]]
  grep 'interfaces: eth' config.yaml
  render service | grep 'publishNotReadyAddresses: true'
}

@test "by default the pod has no privilege, token or host folder" {
  run -0 render daemonset
  [[ $output == *'"add":["IPC_LOCK"],"drop":["ALL"]'* && $output == *'"rdma/rdma_shared_device_a":1'* ]]
  [[ $output == *'automountServiceAccountToken: false'* && $output != *privileged* && $output != *hostPath* ]]
  render daemonset --set web.tlsSecret=tls | grep 'scheme: HTTPS'
}

@test "a topology and a cabling file arrive as they were saved" {
  printf '\xef\xbb\xbfnode;device;switch;switch_port\r\nn1;mlx5_0;leaf1;1\r\n' >saved.csv
  run -0 render configmap --set-file cabling=saved.csv --set-literal topology='SwitchName=leaf1 Nodes=n1'
  [[ $output == *'cabling_file: cabling'*'topology_file: topology'* ]]
  sed -n 's/^binaryData: //p' <<<"$output" | jq --raw-output .cabling | base64 --decode | cmp saved.csv
}

@test "each release is a job of its own" {
  render podmonitor --set "$EXTRAS" | grep 'replacement: "rdma/probe-fabricprobe"'
}

@test "a packaged chart carries the rules, inhibitions and dashboards of dashboards/" {
  helm package "$CHART"
  CHART=$(echo "$PWD"/fabricprobe-*.tgz)
  render prometheusrule --set "$EXTRAS" | sed -n 's/^spec: //p' >rules.json
  jq --exit-status --argjson count "$(grep --count -- '- alert:' "$SOURCE/dashboards/prometheus/rules.yml")" \
    '[.groups[].rules[] | select(.alert and .annotations.summary and .labels.namespace == "rdma")] | length == $count' rules.json
  diff <(grep --only-matching "'[a-z]*[=!].*\"'" "$SOURCE/dashboards/alertmanager/alertmanager.yml" | tail --lines=+3 | tr -d "'") \
    <(render alertmanagerconfig --set "$EXTRAS" | sed -n 's/^  inhibitRules: //p' |
      jq --raw-output '.[] | .sourceMatch, .targetMatch | map("\(.name)\(.matchType)\"\(.value)\"") | join(", ")')
  diff <(jq .title "$SOURCE"/dashboards/grafana/dashboards/*.json) \
    <(render dashboards --set "$EXTRAS" | sed -n '/\.json: |$/,/^---/{/^    /p}' | jq .title)
}

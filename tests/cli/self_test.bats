#!/usr/bin/env bats
# The self-test, with made-up programs in place of ssh and of all that it runs on the nodes.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

# self_test HOST NODE: `check` calls that host NODE. Its host name is gpu001.
self_test() {
  mkdir -p bin
  ln -sf /bin/true bin/sleep
  cat >bin/ssh <<'SCRIPT'
#!/bin/sh
case $* in
  *' -G '*) echo 'hostname gpu002' ;;
  *' hostname ') echo gpu001 ;;
  *' ports '*) echo '{"ports": []}' ;;
  *ib_write_bw*' gpu002 ') echo '262144 1 1000 1000' ;;
esac
SCRIPT
  cat >bin/fabricprobe <<SCRIPT
#!/bin/sh
echo '{"links": [{"node": "$2", "operation": "write", "device": "mlx5_0", "port": 1, "bandwidth_bytes_per_second": 1048576000},
  {"node": "other-alias", "operation": "write", "device": "mlx5_7", "port": 1}]}'
SCRIPT
  chmod +x bin/ssh bin/fabricprobe
  PATH=$PWD/bin:$PATH FABRICPROBE=fabricprobe "$BATS_TEST_DIRNAME/../../packaging/self-test" "$1" other-alias
}

@test "the self-test takes an alias or an address for a node" {
  for names in 'GPU001-ib gpu001-ib' '198.18.0.1 gpu001' '2001:db8::1 gpu001'; do
    run -0 self_test "${names% *}" "${names#* }"
    printed '+0.0%'
  done
}

#!/usr/bin/env bash
# models.bash FLEET MODEL...: makes the folders n1, n2 and so on in FLEET, one for each MODEL.
# models.bash --compute MODEL: prints the model's compute devices, in the order of their rails.
set -euo pipefail

# shellcheck source=tests/double/tree.bash
source "$(dirname "${BASH_SOURCE[0]}")/tree.bash"

declare -A compute=(
  [plain]='mlx5_0 mlx5_1 mlx5_2 mlx5_3 mlx5_4 mlx5_5 mlx5_6 mlx5_7'
  [dgx_h100]='mlx5_0 mlx5_3 mlx5_4 mlx5_5 mlx5_6 mlx5_9 mlx5_10 mlx5_11'
  [dgx_b200]='mlx5_4 mlx5_7 mlx5_8 mlx5_9 mlx5_10 mlx5_13 mlx5_14 mlx5_15'
  [azure_nd]='mlx5_ib0 mlx5_ib1 mlx5_ib2 mlx5_ib3 mlx5_ib4 mlx5_ib5 mlx5_ib6 mlx5_ib7'
  [amd]='ionic_0 ionic_1 ionic_2 ionic_3 ionic_4 ionic_5 ionic_6 ionic_7'
  [broadcom]='bnxt_re0 bnxt_re1 bnxt_re2 bnxt_re3 bnxt_re4 bnxt_re5 bnxt_re6 bnxt_re7'
  [sriov]='mlx5_0 mlx5_1 mlx5_2 mlx5_3 mlx5_4 mlx5_5 mlx5_6 mlx5_7'
  [amd_storage]='ionic_0 ionic_1 ionic_2 ionic_3 ionic_4 ionic_5 ionic_6 ionic_7'
  [spark_ring]='rocep1s0f0 roceP2p1s0f0 rocep1s0f1 roceP2p1s0f1'
  [ibsim]=ibsim0
  [spark]='rocep1s0f0 roceP2p1s0f0'
  [spark_crossed]='rocep1s0f1 roceP2p1s0f1'
)
roce=(layer=Ethernet mtu=9000 segment=roce)
empty=(link=disabled)

# A NIC on the network that users log in by.
add_front_end() {
  add_nic "$1" "$2" "${roce[@]}" segment=front_end "address=10.200.0.$node/24" 'route=default via 10.200.0.254' "${@:3}"
}

model_plain() {
  local i
  for i in {0..7}; do add_nic "${rails[i]}" "0000:$((i + 1))1:00.0"; done
}

# Under the one name that ibsim gives to each of its clients' devices.
model_ibsim() { add_nic ibsim0 0000:11:00.0; }

add_dgx_rails() {
  local i buses=(18 40 4f 5e 9a c0 ce dc)
  for i in {0..7}; do add_nic "${rails[i]}" "0000:${buses[i]}:00.0" "netdev=ibp$((16#${buses[i]}))s0" "$@"; done
}

model_dgx_h100() {
  local card=(board=MT_0000000834 gigabits=200)
  add_dgx_rails
  add_nic mlx5_1 0000:29:00.0 "${card[@]}" netdev=ibp41s0f0 segment=storage
  add_front_end mlx5_2 0000:29:00.1 "${card[@]}" netdev=enp41s0f1np1 gigabits=100
  # An InfiniBand socket without a cable may poll for ever, as one with a broken cable does.
  add_nic mlx5_7 0000:aa:00.0 "${card[@]}" netdev=ibp170s0f0 segment=storage link=polling
  add_nic mlx5_8 0000:aa:00.1 "${card[@]}" "${roce[@]}" netdev=enp170s0f1np1 segment=front_end "${empty[@]}"
}

model_dgx_b200() {
  local i bluefield=(ids=15b3:a2dc board=MT_0000000884 hca=MT41692 firmware=32.43.2026 gigabits=200)
  for i in {0..3}; do
    add_nic "mlx5_$i" "0000:05:00.$i" board=MT_0000001121 gigabits=100 generation=3 lanes=2 lid=0x1 \
      "segment=nvswitch_${node}_$i" 'vpd=MLX:MN=MLNX:SMDL=SW_MNG'
  done
  add_dgx_rails firmware=28.43.2026
  add_nic mlx5_5 0000:29:00.0 "${bluefield[@]}" netdev=ibp41s0f0 segment=storage
  add_front_end mlx5_6 0000:29:00.1 "${bluefield[@]}" netdev=enp41s0f1np1
  add_nic mlx5_11 0000:aa:00.0 "${bluefield[@]}" netdev=ibp170s0f0 segment=storage
  add_nic mlx5_12 0000:aa:00.1 "${bluefield[@]}" "${roce[@]}" netdev=enp170s0f1np1 segment=front_end "${empty[@]}"
}

model_azure_nd() {
  local i domain
  for i in {0..7}; do
    add_nic "${rails[i]}" "010$((i + 1)):00:00.0" hyper_v=yes ids=15b3:101e board=MSF0000000047 hca=MT4126 "netdev=ib$i" \
      segment=azure 'pkeys=0x8005 0x7fff'
  done
  # Accelerated networking has another PCI domain in each VM, and leaves the address to a synthetic netdev.
  printf -v domain %04x $((0x6000 + node * 97))
  add_nic mlx5_an0 "$domain:00:02.0" hyper_v=yes ids=15b3:101a board=MSF0000000041 hca=MT4122 firmware=16.30.1284 \
    "${roce[@]}" "netdev=enP$((16#$domain))s1" segment=azure_front_end gigabits=100 mtu=1500
}

model_amd() {
  local i buses=(09 19 69 79 89 99 e9 f9)
  for i in {0..7}; do
    add_nic "${rails[i]}" "0000:${buses[i]}:00.0" "${roce[@]}" driver=ionic ids=1dd8:1002 board= hca= firmware=1.117.1-a-63 \
      one_qp=60 "netdev=benic$((i + 1))p1" "address=10.$((i + 1)).$node.1/31" "route=10.$((i + 1)).0.0/16 via 10.$((i + 1)).$node.0"
  done
}

model_broadcom() {
  local i buses=(06 23 43 66 86 a3 c3 e6)
  for i in {0..7}; do
    add_nic "${rails[i]}" "0000:${buses[i]}:00.0" "${roce[@]}" driver=bnxt_en ids=14e4:1760 board= hca=0x1760 firmware=231.2.63.0 \
      "netdev=enp$((16#${buses[i]}))s0np0" "address=10.$((i + 1)).0.$node/24" "route=10.$((i + 1)).0.0/16 via 10.$((i + 1)).0.254"
  done
  add_front_end mlx5_bond_0 0000:31:00.0 board=MT_0000000834 gigabits=200 netdev=bond0 'bond=enp49s0f0np0 enp49s0f1np1'
}

model_sriov() {
  local i number buses=(1a 3c 4d 5c 9c bc cc de)
  for i in {0..7}; do
    add_nic "${rails[i]}" "0000:${buses[i]}:00.0" virtual_functions=2
    for number in 0 1; do
      add_nic "mlx5_$((8 + 2 * i + number))" "0000:${buses[i]}:00.$((number + 1))" ids=15b3:101e hca=MT4126 \
        "parent=0000:${buses[i]}:00.0" "number=$number"
    done
  done
}

# add_spark SOCKET: one chip with two PCIe links, each of which shows both sockets. That socket has the cable.
add_spark() {
  local half socket wiring domains=(0000 0002) names=(p1s0 P2p1s0)
  for half in 0 1; do
    for socket in 0 1; do
      wiring=("${empty[@]}")
      ((socket != $1)) || wiring=("segment=spark_pair_$((sparks / 2))" "address=10.$((100 + half)).0.$node/24")
      add_nic "roce${names[half]}f$socket" "${domains[half]}:01:00.$socket" "${roce[@]}" board=NVD0000000087 firmware=28.45.4028 \
        board_of=spark lanes=4 gigabits=200 "netdev=en${names[half]}f${socket}np$socket" segment=none "${wiring[@]}"
    done
  done
}
model_spark() { add_spark 0; }
model_spark_crossed() { add_spark 1; }

# Of three nodes: each one's first socket is cabled to the second of the next.
model_spark_ring() {
  local half socket cable domains=(0000 0002) names=(p1s0 P2p1s0)
  for half in 0 1; do
    for socket in 0 1; do
      cable=$((socket == 0 ? node : (node + 1) % 3 + 1))
      add_nic "roce${names[half]}f$socket" "${domains[half]}:01:00.$socket" "${roce[@]}" board=NVD0000000087 firmware=28.45.4028 \
        board_of=spark lanes=4 gigabits=200 "netdev=en${names[half]}f${socket}np$socket" "segment=ring_$cable" \
        "address=10.$((100 + half)).$cable.$node/24"
    done
  done
}

model_amd_storage() {
  model_amd
  add_nic mlx5_0 0000:31:00.0 "${roce[@]}" segment=storage netdev=storage0 "address=10.201.0.$node/24"
}

for model in "${@:2}"; do
  [[ ${compute[$model]:-} ]] || { echo "no such model: $model; there are ${!compute[*]}" >&2 && exit 2; }
done
if [[ $1 == --compute ]]; then
  tr ' ' '\n' <<<"${compute[$2]}"
  exit
fi

umask 022
node=0 sparks=0
for model in "${@:2}"; do
  node=$((node + 1))
  mkdir "$1/n$node"
  (
    cd "$1/n$node"
    read -ra rails <<<"${compute[$model]}"
    put double "model=$model" network=
    "model_$model"
    write_tree
  )
  [[ $model != spark* ]] || sparks=$((sparks + 1))
done

// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// A netdev, phy0, that has the physical counters of a real NIC and no wire. Each counter is a file in
// /sys/module/lab_phy/parameters, for a test to write.

#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>

#define COUNTER(name)             \
  static unsigned long long name; \
  module_param(name, ullong, 0644)

COUNTER(corrected_bits);
COUNTER(corrected_blocks);
COUNTER(uncorrectable_blocks);
COUNTER(pause_sent);
COUNTER(pause_received);

static const char statistic_names[][ETH_GSTRING_LEN] = {"tx_prio3_pause_duration", "rx_prio3_pause_duration"};

static int count_strings(struct net_device* netdev, int set) {
  return set == ETH_SS_STATS ? ARRAY_SIZE(statistic_names) : -EOPNOTSUPP;
}

static void get_strings(struct net_device* netdev, u32 set, u8* names) {
  memcpy(names, statistic_names, sizeof statistic_names);
}

static void get_statistics(struct net_device* netdev, struct ethtool_stats* request, u64* values) {
  values[0] = pause_sent;
  values[1] = pause_received;
}

static int get_fec_mode(struct net_device* netdev, struct ethtool_fecparam* mode) {
  mode->fec = mode->active_fec = ETHTOOL_FEC_RS;
  return 0;
}

// One is given by lane, which the kernel adds up.
static void get_fec_statistics(struct net_device* netdev, struct ethtool_fec_stats* statistics) {
  const u64 bits = corrected_bits;
  statistics->corrected_bits.lanes[0] = bits / 2;
  statistics->corrected_bits.lanes[1] = bits - bits / 2;
  statistics->corrected_blocks.total = corrected_blocks;
  statistics->uncorrectable_blocks.total = uncorrectable_blocks;
}

static netdev_tx_t drop(struct sk_buff* packet, struct net_device* netdev) {
  dev_kfree_skb_any(packet);
  return NETDEV_TX_OK;
}

static const struct net_device_ops netdev_calls = {.ndo_start_xmit = drop};
static const struct ethtool_ops ethtool_calls = {.get_sset_count = count_strings,
                                                 .get_strings = get_strings,
                                                 .get_ethtool_stats = get_statistics,
                                                 .get_fecparam = get_fec_mode,
                                                 .get_fec_stats = get_fec_statistics};
static struct net_device* phy;

static int __init add_phy(void) {
  phy = alloc_netdev(0, "phy%d", NET_NAME_ENUM, ether_setup);
  if (!phy) return -ENOMEM;
  phy->netdev_ops = &netdev_calls;
  phy->ethtool_ops = &ethtool_calls;
  eth_hw_addr_random(phy);
  const int error = register_netdev(phy);
  if (error) free_netdev(phy);
  return error;
}

static void __exit remove_phy(void) {
  unregister_netdev(phy);
  free_netdev(phy);
}

module_init(add_phy);
module_exit(remove_phy);
MODULE_DESCRIPTION("A netdev with FEC and pause counters, for tests");
MODULE_LICENSE("GPL");

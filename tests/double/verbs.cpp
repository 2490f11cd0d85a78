// Stands in for libibverbs, through LD_PRELOAD: see README.md. This file has the calls on devices, ports and
// memory.

#include <glob.h>
#include <infiniband/verbs.h>
#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <map>
#include <span>

#include "context.hpp"

#undef ibv_query_port
#undef ibv_reg_mr

using verbs_double::Context;
using verbs_double::Port;

namespace {

constexpr int kGidTableLength = 8;

// A context points to its device, so devices outlive their lists.
ibv_device* device_named(const std::string& name) {
  static std::mutex mutex;
  static auto& devices = *new std::map<std::string, ibv_device>;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = devices.try_emplace(name);
  auto& device = entry->second;
  if (!is_new) return &device;

  const auto classes = verbs_double::node_folder(verbs_double::own_node()) + "/sys/class/";
  const auto uverbs = "uverbs" + std::to_string(Port(verbs_double::own_node(), name).position("device"));
  const auto fill = [](std::span<char> field, const std::string& text) {
    text.copy(field.data(), field.size() - 1);
  };
  device.node_type = IBV_NODE_CA;
  fill(device.name, name);
  fill(device.dev_name, uverbs);
  fill(device.dev_path, classes + "infiniband_verbs/" + uverbs);
  fill(device.ibdev_path, classes + "infiniband/" + name);
  return &device;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ibv_device** ibv_get_device_list(int* count) {
  // Peers copy straight from and to this process's memory.
  ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  const auto folder = verbs_double::node_folder(verbs_double::own_node()) + "/sys/class/infiniband/";
  glob_t found{};
  ::glob((folder + '*').c_str(), 0, nullptr, &found);  // NOLINT(concurrency-mt-unsafe)
  auto** list = new ibv_device*[found.gl_pathc + 1]();
  for (size_t i = 0; i < found.gl_pathc; ++i) list[i] = device_named(found.gl_pathv[i] + folder.size());
  if (count != nullptr) *count = static_cast<int>(found.gl_pathc);
  ::globfree(&found);
  return list;
}
void ibv_free_device_list(ibv_device** list) { delete[] list; }
const char* ibv_get_device_name(ibv_device* device) { return device->name; }

ibv_context* ibv_open_device(ibv_device* device) {
  auto context = std::make_unique<Context>(*device);
  return context->refuses("ibv_open_device") ? nullptr : context.release();
}
int ibv_close_device(ibv_context* context) {
  Context::of(context).hold("ibv_close_device");
  delete &Context::of(context);
  return 0;
}
int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  if (!Context::of(context).take_event()) return -1;
  const bool active = Context::of(context).port().state() == IBV_PORT_ACTIVE;
  *event = {.element = {.port_num = 1}, .event_type = active ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR};
  return 0;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* limits) {
  if (Context::of(context).refuses("ibv_query_device")) return EIO;
  *limits = {.max_qp_wr = 32768, .max_qp_rd_atom = 16, .max_qp_init_rd_atom = 16, .phys_port_cnt = 1};
  return 0;
}
int ibv_query_port(ibv_context* context, uint8_t number, _compat_ibv_port_attr* attributes) {
  if (Context::of(context).refuses("ibv_query_port")) return EIO;
  if (number != 1) return EINVAL;
  const auto& port = Context::of(context).port();
  *reinterpret_cast<ibv_port_attr*>(attributes) = {
      .state = port.state(),
      .max_mtu = IBV_MTU_4096,
      .active_mtu = static_cast<ibv_mtu>(std::bit_width(static_cast<unsigned>(port.mtu())) - 8),
      .gid_tbl_len = kGidTableLength,
      .lid = port.lid(),
      .link_layer =
          static_cast<uint8_t>(port.ethernet() ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND),
      .flags = static_cast<uint8_t>(port.ethernet() ? IBV_QPF_GRH_REQUIRED : 0)};
  return 0;
}
ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, size_t room, uint32_t, size_t) {
  if (Context::of(context).refuses("ibv_query_gid_table")) return -EIO;
  const auto table = Context::of(context).port().gid_table();
  if (table.size() > room) return -EINVAL;
  std::ranges::copy(table, entries);
  return std::ssize(table);
}
int ibv_get_pkey_index(ibv_context* context, uint8_t, __be16 wanted) {
  if (Context::of(context).refuses("ibv_get_pkey_index")) return -1;
  for (int index = 0; const auto pkey = Context::of(context).port().pkey(index); ++index) {
    if (*pkey == be16toh(wanted)) return index;
  }
  errno = ENOENT;
  return -1;
}

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  return Context::of(context).refuses("ibv_alloc_pd") ? nullptr : new ibv_pd{context};
}
int ibv_dealloc_pd(ibv_pd* domain) {
  Context::of(domain->context).hold("ibv_dealloc_pd");
  delete domain;
  return 0;
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* address, size_t length, uint64_t, unsigned) {
  static std::atomic<uint32_t> last_key;
  if (Context::of(domain->context).refuses("ibv_reg_mr")) return nullptr;
  // Pinning makes the pages resident.
  auto* bytes = static_cast<volatile char*>(address);
  for (size_t at = 0; at < length; at += 4096) bytes[at] = bytes[at];
  const uint32_t key = ++last_key;
  return new ibv_mr{
      .context = domain->context, .pd = domain, .addr = address, .length = length, .lkey = key, .rkey = key};
}
ibv_mr* ibv_reg_mr(ibv_pd* domain, void* address, size_t length, int access) {
  return ibv_reg_mr_iova2(domain, address, length, reinterpret_cast<uint64_t>(address), access);
}
ibv_mr* ibv_reg_dmabuf_mr(ibv_pd*, uint64_t, size_t, uint64_t, int, int) {
  errno = EOPNOTSUPP;
  return nullptr;
}
int ibv_dereg_mr(ibv_mr* region) {
  // The fake GPU driver makes regions of its own, which have no context.
  if (region->context != nullptr) Context::of(region->context).hold("ibv_dereg_mr");
  delete region;
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

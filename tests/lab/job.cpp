// A training job's traffic for the lab. At the start of each step, by the wall clock, it writes some bytes
// and is then silent. Unlike perftest, it sleeps while it waits, so that it leaves the emulator's CPU time
// alone.
//
//   lab_job ADDRESS                          receives, until it is killed
//   lab_job ADDRESS MEBIBYTES STEP_SECONDS   sends, and prints the seconds that each step's bytes took

#include <rdma/rdma_verbs.h>

#include <chrono>
#include <cstring>
#include <iostream>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace {

constexpr size_t kMessageBytes = size_t{1} << 20;
constexpr uint32_t kMostMessages = 256;

struct Target {
  uint64_t address = 0;
  uint32_t key = 0;
};

void must(bool worked, const char* call) {
  if (!worked) throw std::system_error(errno, std::generic_category(), call);
}

rdma_cm_id* open_endpoint(const std::string& address, int flags) {
  const rdma_addrinfo hints{.ai_flags = flags, .ai_port_space = RDMA_PS_TCP};
  rdma_addrinfo* found = nullptr;
  must(rdma_getaddrinfo(address.c_str(), "19100", &hints, &found) == 0, "rdma_getaddrinfo");
  ibv_qp_init_attr sizes{
      .cap = {.max_send_wr = kMostMessages, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1}};
  rdma_cm_id* id = nullptr;
  must(rdma_create_ep(&id, found, nullptr, &sizes) == 0, "rdma_create_ep");
  rdma_freeaddrinfo(found);
  return id;
}

ibv_mr* register_buffer(rdma_cm_id* id) {
  static std::vector<char> buffer(kMessageBytes);
  auto* region = rdma_reg_write(id, buffer.data(), buffer.size());
  must(region != nullptr, "rdma_reg_write");
  return region;
}

[[noreturn]] void receive(const std::string& address) {
  auto* listener = open_endpoint(address, RAI_PASSIVE);
  must(rdma_listen(listener, 1) == 0, "rdma_listen");
  std::cout << "listening\n" << std::flush;
  while (true) {
    rdma_cm_id* id = nullptr;
    must(rdma_get_request(listener, &id) == 0, "rdma_get_request");
    const auto* region = register_buffer(id);
    const Target target{reinterpret_cast<uint64_t>(region->addr), region->rkey};
    rdma_conn_param answer{.private_data = &target, .private_data_len = sizeof target};
    must(rdma_accept(id, &answer) == 0, "rdma_accept");
  }
}

[[noreturn]] void send(const std::string& address, int messages, std::chrono::seconds step) {
  using Clock = std::chrono::system_clock;
  auto* id = open_endpoint(address, 0);
  auto* region = register_buffer(id);
  uint8_t ack_timeout = 17;  // half a second, since a slow link queues for long
  must(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &ack_timeout, 1) == 0,
       "rdma_set_option");
  must(rdma_connect(id, nullptr) == 0, "rdma_connect");
  Target target;
  std::memcpy(&target, id->event->param.conn.private_data, sizeof target);
  while (true) {
    if (step.count() > 0) std::this_thread::sleep_for(step - Clock::now().time_since_epoch() % step);
    const auto began = Clock::now();
    for (int left = messages; left > 0; --left) {
      must(rdma_post_write(id, nullptr, region->addr, region->length, region,
                           left == 1 ? IBV_SEND_SIGNALED : 0, target.address, target.key) == 0,
           "rdma_post_write");
    }
    ibv_wc done{};
    must(rdma_get_send_comp(id, &done) == 1 && done.status == IBV_WC_SUCCESS, "rdma_get_send_comp");
    std::cout << std::chrono::duration<double>(Clock::now() - began).count() << '\n' << std::flush;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 1) receive(words[0]);
  send(words.at(0), std::stoi(words.at(1)), std::chrono::seconds(std::stoi(words.at(2))));
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}

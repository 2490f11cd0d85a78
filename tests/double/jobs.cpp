#include "jobs.hpp"

#include <algorithm>
#include <chrono>
#include <sstream>

#include "files.hpp"

namespace verbs_double {

double Job::bytes_at(Seconds time) const { return rate * std::max(0.0, std::min(time, until) - from); }

// Each line of the file sets a rate from then on: MICROSECONDS rdma|tcp DEVICE CABLE CARD GIGABITS.
std::vector<Job> jobs_of(int node) {
  const auto text = read_text(node_folder(node) + "/double/jobs");
  if (text.empty()) return {};
  // The shell knows only the time of day.
  const Seconds boot =
      std::chrono::duration<Seconds>(std::chrono::system_clock::now().time_since_epoch()).count() - now();

  std::vector<Job> jobs;
  std::istringstream lines(text);
  std::string kind;
  for (Job job; lines >> job.from >> kind >> job.device >> job.cable >> job.card >> job.rate;) {
    job.tcp = kind == "tcp";
    job.from = job.from / 1e6 - boot;
    job.rate *= 1e9 / 8;
    for (auto& earlier : jobs) {
      if (earlier.running() && earlier.device == job.device && earlier.tcp == job.tcp)
        earlier.until = job.from;
    }
    if (job.rate > 0) jobs.push_back(job);
  }
  return jobs;
}

}  // namespace verbs_double

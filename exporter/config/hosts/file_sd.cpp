#include "exporter/config/hosts/file_sd.hpp"

#include <cstdint>
#include <nlohmann/json.hpp>
#include <sstream>

#include "exporter/config/hosts/lines.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// Reads events rather than a document: the parser then stops at the offending value, which gives its line.
class FileSdReader final : public nlohmann::json::json_sax_t {
 public:
  explicit FileSdReader(const TargetVisitor& visit) : visit_(visit) {}
  const std::string& problem() const { return problem_; }

  bool start_array(size_t) override {
    if (place_ == Place::start) return move_to(Place::groups);
    return place_ == Place::before_targets ? move_to(Place::targets) : misplaced();
  }
  bool end_array() override { return move_to(place_ == Place::targets ? Place::group : Place::start); }
  bool start_object(size_t) override {
    if (place_ == Place::groups) return move_to(Place::group);
    return place_ == Place::before_labels ? move_to(Place::labels) : misplaced();
  }
  bool end_object() override { return move_to(place_ == Place::labels ? Place::group : Place::groups); }

  bool key(string_t& name) override {
    if (place_ == Place::labels) return true;
    if (lower(name) == "targets") return move_to(Place::before_targets);
    if (lower(name) == "labels") return move_to(Place::before_labels);
    return stop(fmt::format("unknown key '{}'; a group has 'targets' and 'labels'", printable(name, 80)));
  }
  bool string(string_t& text) override {
    if (place_ != Place::targets) return label_value();
    const auto visited = visit_(text);
    return visited || stop(visited.error());
  }
  // Go writes an empty list or map as null.
  bool null() override {
    const bool after_key = place_ == Place::before_targets || place_ == Place::before_labels;
    return after_key ? move_to(Place::group) : label_value();
  }
  bool boolean(bool) override { return label_value(); }
  bool number_integer(number_integer_t) override { return label_value(); }
  bool number_unsigned(number_unsigned_t) override { return label_value(); }
  bool number_float(number_float_t, const string_t&) override { return label_value(); }
  bool binary(binary_t&) override { return misplaced(); }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& failure) override {
    // The message starts with an id and a position that counts only LF.
    const std::string_view message = failure.what();
    const auto cause = message.substr(message.find(": ") + 1);
    return stop(fmt::format("not valid JSON: {}", printable(trim(cause), 160)));
  }

 private:
  enum class Place : uint8_t { start, groups, group, before_targets, targets, before_labels, labels };

  bool move_to(Place place) {
    place_ = place;
    return true;
  }
  bool stop(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }
  bool misplaced() { return stop(R"(not Prometheus file_sd, which reads [{"targets": ["host:port"]}])"); }
  bool label_value() { return place_ == Place::labels || misplaced(); }

  const TargetVisitor& visit_;
  Place place_ = Place::start;
  std::string problem_;
};

}  // namespace

bool looks_like_json(std::string_view text) {
  text = trim(text);
  // A slash opens a comment.
  if (!text.starts_with('[')) return text.find_first_of("{/") == 0;
  return trim(text.substr(1)).find_first_of("{/\"]") == 0;
}

Result<void> visit_file_sd_targets(std::string_view text, std::string_view source,
                                   const TargetVisitor& visit) {
  std::istringstream stream{std::string(text)};
  FileSdReader reader(visit);
  if (nlohmann::json::sax_parse(stream, &reader, nlohmann::json::input_format_t::json, /*strict=*/true,
                                /*ignore_comments=*/true)) {
    return {};
  }
  const std::streamoff consumed = stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
  return error("{}:{}: {}", source, last_line_number(text.substr(0, consumed)), reader.problem());
}

}  // namespace fabricprobe

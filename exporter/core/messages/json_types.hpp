#pragma once

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "exporter/core/diagnosis/fault.hpp"
#include "probe/base/text.hpp"

// How the types that both messages and state files hold look in JSON. Reading throws on a value that is
// out of range, and takes the default for one that is absent.

namespace fabricprobe {

using Json = nlohmann::json;

inline void require(bool holds, const char* what) {
  if (!holds) throw std::out_of_range(what);
}

// One line. A byte that is not UTF-8 is replaced.
inline std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Text in any language as one line of valid UTF-8, without control codes.
std::string readable(std::string_view text, size_t limit = 200);

// Parses text that is not trusted: strings come out printable and short, or under the key `in_words`
// readable.
Json parse_untrusted(std::string_view text, std::string_view in_words = "note");

template <typename T>
void write_field(Json& json, const char* name, const T& value) {
  if (Json field = value; !field.is_null()) json[name] = std::move(field);
}

// An integer, or an optional or a list of them.
template <typename T>
concept Whole = std::integral<T> || std::integral<typename T::value_type>;

template <typename T>
void read_field(const Json& json, const char* name, T& value) {
  const auto field = json.find(name);
  if (field == json.end()) return;
  // Converting a fraction that is out of an integer's range is undefined. A single value iterates over
  // itself.
  if constexpr (Whole<T>)
    require(std::none_of(field->begin(), field->end(), std::mem_fn(&Json::is_number_float)), name);
  field->get_to(value);
}

// Checks what single fields cannot. Overloaded for the types that have such limits.
template <typename T>
void validate(const T&) {}

}  // namespace fabricprobe

#define FABRICPROBE_WRITE_FIELD(field) write_field(json, #field, value.field);
#define FABRICPROBE_READ_FIELD(field) read_field(json, #field, value.field);
#define FABRICPROBE_JSON(Type, ...)                                                        \
  inline void to_json(Json& json, const Type& value) {                                     \
    json = Json::object();                                                                 \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(FABRICPROBE_WRITE_FIELD, __VA_ARGS__))        \
  }                                                                                        \
  inline void from_json(const Json& json, Type& value) { /* NOLINT(*-macro-parentheses) */ \
    require(json.is_object(), #Type);                                                      \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(FABRICPROBE_READ_FIELD, __VA_ARGS__))         \
    validate(value);                                                                       \
  }

namespace nlohmann {

template <fabricprobe::NamedEnum E>
struct adl_serializer<E> {
  static void to_json(json& out, E value) { out = fabricprobe::name_of(value); }
  static void from_json(const json& in, E& value) {
    const auto found = fabricprobe::from_name<E>(in.get_ref<const std::string&>());
    fabricprobe::require(found.has_value(), "unknown name");
    value = *found;
  }
};

// A newer peer may know more reasons.
template <>
struct adl_serializer<fabricprobe::Reason> {
  static void to_json(json& out, fabricprobe::Reason value) { out = fabricprobe::name_of(value); }
  static void from_json(const json& in, fabricprobe::Reason& value) {
    value = fabricprobe::from_name<fabricprobe::Reason>(in.get_ref<const std::string&>())
                .value_or(fabricprobe::Reason::other);
  }
};

// Keyed by name. A name that is not known is passed over.
template <fabricprobe::NamedEnum E, typename T>
struct adl_serializer<std::map<E, T>> {
  static void to_json(json& out, const std::map<E, T>& map) {
    out = json::object();
    for (const auto& [key, value] : map) out[std::string(fabricprobe::name_of(key))] = value;
  }
  static void from_json(const json& in, std::map<E, T>& map) {
    for (const auto key : fabricprobe::values_of<E>()) {
      const std::string name(fabricprobe::name_of(key));
      if (in.contains(name)) fabricprobe::read_field(in, name.c_str(), map[key]);
    }
  }
};

template <typename T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value.reset();
    if (!in.is_null()) in.get_to(value.emplace());
  }
};

template <>
struct adl_serializer<fabricprobe::Duration> {
  static void to_json(json& out, fabricprobe::Duration value) { out = value.count(); }
  static void from_json(const json& in, fabricprobe::Duration& value) {
    value = fabricprobe::Duration(in.get<int64_t>());
    fabricprobe::require(value.count() >= 0 && value <= std::chrono::days(1), "duration");
  }
};

template <>
struct adl_serializer<fabricprobe::WallTime> {
  static void to_json(json& out, fabricprobe::WallTime value) { out = value.time_since_epoch().count(); }
  static void from_json(const json& in, fabricprobe::WallTime& value) {
    value = fabricprobe::WallTime(fabricprobe::Duration(in.get<int64_t>()));
    fabricprobe::require(
        value >= fabricprobe::WallTime() && value.time_since_epoch() < std::chrono::years(250), "time");
  }
};

}  // namespace nlohmann

namespace fabricprobe {

inline void to_json(Json& json, Rate rate) { json = rate.bytes_per_second; }
inline void from_json(const Json& json, Rate& rate) {
  json.get_to(rate.bytes_per_second);
  require(rate.bytes_per_second >= 1 && rate <= Rate::gigabits(1e6), "rate");
}

template <typename E, typename T>
void to_json(Json& json, const EnumMap<E, T>& map) {
  for (const auto key : values_of<E>()) json[std::string(name_of(key))] = map[key];
}
template <typename E, typename T>
void from_json(const Json& json, EnumMap<E, T>& map) {
  for (const auto key : values_of<E>()) json.at(std::string(name_of(key))).get_to(map[key]);
}

// Keeps the name of a reason that only a newer peer knows, at the front of its detail.
inline void name_other_reason(const Json& json, Reason reason, std::string& detail) {
  if (reason != Reason::other || json.at("reason") == "other") return;
  detail = json.at("reason").get<std::string>() + (detail.empty() ? "" : ": ") + detail;
}

FABRICPROBE_JSON(PortId, device, number)
FABRICPROBE_JSON(SwitchPort, name, port)
FABRICPROBE_JSON(TransferKind, operation, memory)

}  // namespace fabricprobe

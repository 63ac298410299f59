// Git's config format, read without git. Pure.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::git {

inline constexpr std::size_t largest_config = 4U << 20U;

struct Setting {
  std::string section;  ///< Lower case, like the key.
  std::optional<std::string> subsection;
  std::string key;
  std::optional<std::string> value;

  friend bool operator==(const Setting&, const Setting&) = default;
};

struct Config {
  std::vector<Setting> settings;
  std::string comments;
  std::string headers;
  bool is_whole = true;  ///< False if reading stopped at something that git would reject.
};

Config parse_config(std::string_view text);
std::string write_config(const std::vector<Setting>& settings);

bool is_true(const Setting& setting);
/// Whether its value is another config file, which applies always or under a condition.
bool is_include(const Setting& setting);

/// Whether a git folder is seen inside at its old place relative to its work tree.
enum class Placement { in_place, moved };

/// The file as a command may see it: without credentials, and without host paths that would be
/// wrong inside. Empty if it is fine as it is.
std::optional<std::string> clean_config(const Config& config, Placement placement);

/// A record such as a reflog without the credentials in its URLs. Empty if it has none.
std::optional<std::string> clean_record(std::string_view text);

}  // namespace cordon::git

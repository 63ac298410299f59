// A subcommand's command line. Every failure is a Refusal that names the flag.
#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/model/names.hpp"
#include "base/text/utf8.hpp"
#include "cordon/policy.hpp"
#include "cordon/reason.hpp"

namespace cordon::cli {

struct Option {
  std::string_view name;
  std::string_view value;  ///< What help calls its value. Empty for a switch.
  std::string_view help;
  char letter = '\0';
};

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
  /// Those that --help shows of a long list. Without any, it shows them all.
  std::vector<std::string_view> common{};
};

Reason usage_reason(std::string_view message);
[[noreturn]] void usage_error(std::string_view message);

class Arguments {
 public:
  Arguments(const std::vector<OptionGroup>& groups, std::vector<std::string> words,
            bool takes_command);

  /// The first word that could not be read. The others are read all the same, so that a report
  /// file can still say that nothing ran.
  const std::optional<std::string>& mistake() const { return mistake_; }

  bool has(std::string_view name) const { return text(name).has_value(); }
  /// Whether the subcommand has that option.
  bool offers(const std::string& name) const { return offered_.contains(name); }
  /// The last one given.
  std::optional<std::string> text(std::string_view name) const;
  std::vector<std::string> all(std::string_view name) const;
  std::optional<Bytes> size(std::string_view name) const;
  std::optional<std::chrono::milliseconds> duration(std::string_view name) const;
  std::optional<std::uint64_t> count(std::string_view name) const;

  template <class Enum>
  std::optional<Enum> choice(std::string_view name) const {
    return parsed(name, from_name<Enum>, "one of " + choices<Enum>());
  }

  template <class Parse>
  auto parsed(std::string_view name, Parse parse, std::string_view expected) const {
    decltype(parse("")) value;
    for (const std::string& given : all(name)) {
      value = parse(given);
      if (!value) usage_error(cat("--", name, ": ", quote(given), " is not ", expected));
    }
    return value;
  }

  /// The options as they were given, for a command that a person is to run. No variable has its
  /// value.
  std::string repeated_without(std::initializer_list<std::string_view> names) const;

  /// The words that are not options. Refuses more than `most`.
  const std::vector<std::string>& operands(std::size_t most) const;
  /// The words after "--".
  const std::optional<std::vector<std::string>>& command() const { return command_; }

 private:
  std::vector<std::pair<std::string, std::string>> given_;
  std::set<std::string> offered_;
  std::set<std::string> switches_;
  std::vector<std::string> operands_;
  std::optional<std::string> mistake_;
  std::optional<std::vector<std::string>> command_;
};

}  // namespace cordon::cli

#include "cli/arguments.hpp"

// Its regular expressions cost start-up time, and overflow the stack on a long argument.
#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>

#include "model/refusal.hpp"
#include "text/units.hpp"

namespace cordon::cli {
namespace {

const Option* find_option(const std::vector<OptionGroup>& groups, std::string_view word) {
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      if (word.starts_with("--") ? word.substr(2) == option.name
                                 : word.size() == 2 && word[0] == '-' && word[1] == option.letter) {
        return &option;
      }
    }
  }
  return nullptr;
}

}  // namespace

Reason usage_reason(std::string_view message) {
  return {Code::invalid_request, std::string(message), "see --help"};
}

void usage_error(std::string_view message) {
  throw Refusal(usage_reason(message));
}

Arguments::Arguments(const std::vector<OptionGroup>& groups, std::vector<std::string> words,
                     bool takes_command) {
  const auto note = [this](std::string problem) {
    if (!mistake_) mistake_ = std::move(problem);
  };
  // The command is cut off first: cxxopts would split its words at commas.
  if (const auto dashes = std::find(words.begin(), words.end(), "--"); dashes != words.end()) {
    command_.emplace(dashes + 1, words.end());
    words.erase(dashes, words.end());
    if (!takes_command) note("no command can follow -- here");
  }
  // Without regular expressions cxxopts reads neither "-eNAME=1" nor "--name=".
  std::vector<std::string> plain{"cordon"};
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string word = words[i];
    const bool is_long = word.starts_with("--");
    const std::string flag = word.substr(0, is_long ? word.find('=') : 2);
    const Option* option = find_option(groups, flag);
    if (option == nullptr && word.size() > 1 && word[0] == '-') {
      note(cat(quote(flag), " is not an option",
               takes_command && !operands_.empty() ? "; a command goes after --" : ""));
    } else if (option == nullptr) {
      operands_.push_back(word);
    } else if (option->value.empty()) {
      plain.push_back(flag);
      if (is_long && flag != word) note(cat(flag, " takes no value"));
      if (!is_long && flag != word) words[i--] = "-" + word.substr(2);  // More letters follow.
    } else if (flag != word) {
      append(plain, {flag, word.substr(flag.size() + (is_long ? 1 : 0))});
    } else if (++i < words.size()) {
      append(plain, {flag, words[i]});
    } else {
      note(cat(flag, " needs a value: ", option->value));
    }
  }

  cxxopts::Options parser("cordon");
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      parser.add_option(
          "", option.letter == '\0' ? "" : cat(option.letter), cat(option.name), "",
          option.value.empty() ? cxxopts::value<bool>() : cxxopts::value<std::string>(), "");
    }
  }
  std::vector<const char*> argv;
  argv.reserve(plain.size());
  for (const std::string& word : plain) argv.push_back(word.c_str());
  try {
    const auto result = parser.parse(static_cast<int>(argv.size()), argv.data());
    for (const auto& entry : result.arguments()) given_.emplace_back(entry.key(), entry.value());
  } catch (const std::exception& error) {
    note(error.what());
  }
}

std::vector<std::string> Arguments::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : given_) {
    if (key == name) values.push_back(value);
  }
  return values;
}

std::optional<std::string> Arguments::text(std::string_view name) const {
  auto values = all(name);
  return values.empty() ? std::nullopt : std::optional(std::move(values.back()));
}

std::optional<Bytes> Arguments::size(std::string_view name) const {
  return parsed(name, parse_size, size_example);
}

std::optional<std::chrono::milliseconds> Arguments::duration(std::string_view name) const {
  return parsed(name, parse_duration, duration_example);
}

std::optional<std::uint64_t> Arguments::count(std::string_view name) const {
  return parsed(
      name, [](std::string_view text) { return to_number<std::uint64_t>(text); }, "a whole number");
}

const std::vector<std::string>& Arguments::operands(std::size_t most) const {
  if (operands_.size() > most) usage_error(cat("unexpected argument ", quote(operands_[most])));
  return operands_;
}

}  // namespace cordon::cli

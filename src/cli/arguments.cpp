#include "cli/arguments.hpp"

// Its regular expressions cost start-up time, and overflow the stack on a long argument.
#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>
#include <functional>

#include "base/model/refusal.hpp"
#include "base/text/units.hpp"

namespace cordon::cli {
namespace {

/// Switches take text too, so that a value for one is this file's mistake to name.
cxxopts::Options parser_for(const std::vector<OptionGroup>& groups,
                            const std::vector<std::string>& words) {
  cxxopts::Options parser("cordon");
  parser.allow_unrecognised_options();
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      // Adding them all would be a tenth of a warm command's time.
      const bool may_be_given = any_of(words, [&](const std::string& word) {
        return word.starts_with("--") ? contains(word, option.name)
                                      : word.find(option.letter) != std::string::npos;
      });
      if (!may_be_given) continue;
      const auto value = cxxopts::value<std::string>();
      parser.add_option("", option.letter == '\0' ? "" : cat(option.letter), cat(option.name), "",
                        option.value.empty() ? value->implicit_value("") : value, "");
    }
  }
  return parser;
}

cxxopts::ParseResult parse(cxxopts::Options& parser, const std::vector<std::string>& words) {
  std::vector<const char*> argv{"cordon"};
  for (const std::string& word : words) argv.push_back(word.c_str());
  return parser.parse(static_cast<int>(argv.size()), argv.data());
}

const Option* find_option(const std::vector<OptionGroup>& groups,
                          const std::function<bool(const Option&)>& is_it) {
  for (const OptionGroup& group : groups) {
    const auto found = std::find_if(group.options.begin(), group.options.end(), is_it);
    if (found != group.options.end()) return &*found;
  }
  return nullptr;
}

/// Without regular expressions, cxxopts passes over "-eNAME=1". This makes two words of it.
bool split_off_value(const std::vector<OptionGroup>& groups, const std::string& unread,
                     std::vector<std::string>& words) {
  for (std::size_t at = 1; unread[0] == '-' && at + 1 < unread.size(); ++at) {
    const Option* option =
        find_option(groups, [&](const Option& o) { return o.letter == unread[at]; });
    if (option == nullptr) return false;
    if (option->value.empty()) continue;
    const auto word = std::find(words.begin(), words.end(), unread);
    word->resize(at + 1);
    words.insert(word + 1, unread.substr(at + 1));
    return true;
  }
  return false;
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
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      offered_.emplace(option.name);
      if (option.value.empty()) switches_.emplace(option.name);
    }
  }
  cxxopts::Options parser = parser_for(groups, words);
  cxxopts::ParseResult result;
  std::optional<std::string> lacks_value;
  for (bool again = true; again;) {
    try {
      result = parse(parser, words);
      again = false;
      for (const std::string& unread : result.unmatched())
        again = split_off_value(groups, unread, words) || again;
    } catch (const std::exception&) {
      // With unknown options allowed, that is all that it throws for.
      lacks_value = words.back();
      words.pop_back();
    }
  }
  for (const std::string& word : result.unmatched()) {
    if (word.size() < 2 || word[0] != '-') {
      operands_.push_back(word);
    } else {
      note(cat(quote(word.substr(0, word.starts_with("--") ? word.find('=') : 2)),
               " is not an option",
               takes_command && !operands_.empty() ? "; a command goes after --" : ""));
    }
  }
  for (const auto& entry : result.arguments()) {
    const Option* option =
        find_option(groups, [&](const Option& o) { return o.name == entry.key(); });
    if (option->value.empty() && !entry.value().empty())
      note(cat("--", entry.key(), " takes no value"));
    given_.emplace_back(entry.key(), entry.value());
  }
  if (!lacks_value) return;
  const Option* option = find_option(groups, [&](const Option& o) {
    return lacks_value->starts_with("--") ? o.name == lacks_value->substr(2)
                                          : o.letter == lacks_value->back();
  });
  note(cat(*lacks_value, " needs a value: ", option != nullptr ? option->value : ""));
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

std::string Arguments::repeated_without(std::initializer_list<std::string_view> names) const {
  std::string text;
  for (const auto& [name, value] : given_) {
    if (is_one_of(name, names)) continue;
    const bool is_secret = name == "env" && contains(value, "=");
    text += cat(" --", name,
                switches_.contains(name)
                    ? ""
                    : " " + shell_word(is_secret ? value.substr(0, value.find('=')) : value),
                is_secret ? "=..." : "");
  }
  return text;
}

}  // namespace cordon::cli

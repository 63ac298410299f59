#include "git/config.hpp"

#include <utility>

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::git {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Config parse() {
    while (config_.is_whole) {
      skip(" \t\r\n");
      if (rest_.empty()) break;
      if (rest_[0] == '#' || rest_[0] == ';') {
        comment();
      } else {
        config_.is_whole = eat('[') ? header() : setting();
      }
    }
    return std::move(config_);
  }

 private:
  char next() {
    if (rest_.empty()) return '\n';
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }
  bool eat(char c) { return rest_.starts_with(c) && next() == c; }
  std::string_view take_until(std::size_t end) {
    const auto taken = rest_.substr(0, end);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  void skip(std::string_view characters) { take_until(rest_.find_first_not_of(characters)); }
  void comment() { config_.comments += cat(take_until(rest_.find('\n')), '\n'); }

  std::string name() {
    return lowercase(take_until(rest_.find_first_not_of(
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-.")));
  }

  bool header() {
    current_ = {.section = name()};
    if (const auto dot = current_.section.find('.'); dot != std::string::npos) {
      current_.subsection = current_.section.substr(dot + 1);
      current_.section.resize(dot);
    }
    skip(" \t");
    if (eat('"')) {
      std::string text;
      for (char c = next(); c != '"'; c = next()) {
        if (c == '\\') c = next();
        if (c == '\n') return false;
        text += c;
      }
      // A section without settings leaves no other trace, and its name can be a URL.
      config_.headers += cat(text, '\n');
      current_.subsection = std::move(text);
    }
    return eat(']') && !current_.section.empty();
  }

  bool setting() {
    Setting made = current_;
    made.key = name();
    if (made.key.empty() || made.section.empty()) return false;
    skip(" \t");
    if (eat('=') && !value(made.value.emplace())) return false;
    config_.settings.push_back(std::move(made));
    return true;
  }

  bool value(std::string& text) {
    bool quoted = false;
    std::string blanks;
    for (char c = next(); c != '\n'; c = next()) {
      if (!quoted && (c == '#' || c == ';')) {
        comment();
      } else if (!quoted && (c == ' ' || c == '\t')) {
        if (!text.empty()) blanks += c;
      } else {
        text += std::exchange(blanks, {});
        if (c == '"') {
          quoted = !quoted;
        } else if (c != '\\') {
          text += c;
        } else if (const char escaped = next(); escaped != '\n') {
          text += escaped == 'n' ? '\n' : escaped == 't' ? '\t' : escaped == 'b' ? '\b' : escaped;
        }
      }
    }
    return !quoted;
  }

  std::string_view rest_;
  Config config_;
  Setting current_;
};

bool names_a_secret(std::string_view lower) {
  return contains_any(lower, {"extraheader", "authorization", "pass", "token", "secret", "apikey"});
}

enum class Queries { all, suspect };

/// Removes "user:password@" and "?query" from each URL. A bare user name goes too, as it is often
/// a token, except in ssh URLs.
std::string without_url_secrets(std::string text, Queries queries = Queries::all) {
  for (auto at = text.find("://"); at != std::string::npos; at = text.find("://", at + 3)) {
    const auto start = at + 3;
    auto end = std::min(text.find_first_of(" \t\n", start), text.size());
    const std::string_view url = std::string_view(text).substr(start, end - start);
    // A password may hold an unescaped slash, so with a colon in front the last '@' counts.
    const auto authority = url.substr(0, url.find('/'));
    const auto sign = contains(authority, ":") ? url.rfind('@') : authority.rfind('@');
    const bool ssh_user = std::string_view(text).substr(0, at).ends_with("ssh") &&
                          !contains(url.substr(0, sign), ":");
    if (sign != std::string_view::npos && !ssh_user) {
      text.erase(start, sign + 1);
      end -= sign + 1;
    }
    const auto query = std::min(text.find('?', start), end);
    const std::string lower = lowercase(std::string_view(text).substr(query, end - query));
    if (queries == Queries::all || names_a_secret(lower) ||
        contains_any(lower, {"key", "sig", "auth"}))
      text.erase(query, end - query);
  }
  return text;
}

bool must_go(const Setting& setting, Placement placement) {
  if (setting.section == "credential" || names_a_secret(setting.key)) return true;
  const std::string value = setting.value.value_or("");
  if (contains(setting.key, "proxy") && contains(value, "@")) return true;
  if (contains(lowercase(value), "authorization:")) return true;
  if (setting.section != "core") return false;
  if (setting.key == "worktree") return placement == Placement::moved || value.starts_with('/');
  return setting.key == "sshcommand" ||
         (setting.key == "bare" && value != "false" && placement == Placement::moved);
}

std::string in_quotes(std::string_view text) {
  const std::string escaped = replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"");
  return cat('"', replace_all(escaped, "\n", "\\n"), '"');
}

}  // namespace

std::string write_config(const std::vector<Setting>& settings) {
  std::string text;
  std::string last_header;
  for (const Setting& setting : settings) {
    const std::string header =
        cat("[", setting.section, setting.subsection ? " " + in_quotes(*setting.subsection) : "",
            "]\n");
    if (header != last_header) text += last_header = header;
    text += cat('\t', setting.key, setting.value ? " = " + in_quotes(*setting.value) : "", '\n');
  }
  return text;
}

bool is_true(const Setting& setting) {
  return !is_one_of(lowercase(setting.value.value_or("true")), {"false", "no", "off", "0", ""});
}

bool is_include(const Setting& setting) {
  return is_one_of(setting.section, {"include", "includeif"}) && setting.key == "path" &&
         setting.value;
}

Config parse_config(std::string_view text) {
  text = without_bom(text);
  const std::string unix_text = replace_all(text, "\r\n", "\n");
  return Parser(unix_text).parse();
}

std::optional<std::string> clean_config(const Config& config, Placement placement) {
  std::vector<Setting> kept;
  for (Setting setting : config.settings) {
    if (must_go(setting, placement)) continue;
    if (setting.subsection) setting.subsection = without_url_secrets(*setting.subsection);
    if (setting.value) setting.value = without_url_secrets(*setting.value);
    kept.push_back(std::move(setting));
  }
  const std::string other_text = config.comments + config.headers;
  const bool secret_elsewhere =
      names_a_secret(lowercase(config.comments)) || without_url_secrets(other_text) != other_text;
  if (config.is_whole && !secret_elsewhere && kept == config.settings) return std::nullopt;
  return write_config(kept);
}

std::optional<std::string> clean_record(std::string_view text) {
  if (!contains(text, "://")) return std::nullopt;
  std::string cleaned;
  for (std::string_view rest = text; !rest.empty();) {
    const auto line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    // Records quote commit messages, whose links are seldom a remote's.
    cleaned += without_url_secrets(std::string(line), Queries::suspect);
    rest.remove_prefix(line.size());
  }
  return cleaned == text ? std::nullopt : std::optional(std::move(cleaned));
}

}  // namespace cordon::git

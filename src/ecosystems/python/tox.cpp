// One environment of tox's, from tox.ini, setup.cfg, tox.toml or pyproject.toml.
#include <utility>

#include "ecosystems/python/task.hpp"

namespace cordon::ecosystems::python {
namespace {

constexpr std::size_t most_names = 1000;

/// tox takes "set_env" for "setenv", and so on.
std::string plain_key(std::string_view key) {
  return replace_all(lowercase(trim(key)), "_", "");
}

std::string tox_value(const std::string& name, const std::string& rest) {
  const std::string plain = plain_key(name);
  if (plain == "posargs") return rest;
  if (plain == "tty") return rest.substr(std::min(rest.find(':'), rest.size() - 1) + 1);
  if (is_one_of(plain, {"toxinidir", "toxroot"})) return std::string(Task::root);
  if (is_one_of(plain, {"envpython", "basepython"})) return "python3";
  return usual_substitution(name, rest);
}

/// "a{1,2}-b, c" is a1-b, a2-b and c.
Words expand_names(std::string_view text) {
  Words done;
  Words growing{""};
  for (std::size_t i = 0; i < text.size() && done.size() + growing.size() < most_names; ++i) {
    if (text[i] == ',') append(done, std::exchange(growing, {""}));
    if (contains(", \t", text.substr(i, 1))) continue;
    const auto end = text[i] == '{' ? std::min(text.find('}', i), text.size()) : i;
    Words choices{std::string(1, text[i])};
    if (end > i) {
      const std::string inner = replace_all(text.substr(i + 1, end - i - 1), " ", "");
      choices = words_of(inner, ',');
      if (inner.empty() || inner.starts_with(',') || inner.ends_with(',')) choices.emplace_back();
    }
    Words longer;
    for (const std::string& start : growing) {
      for (const std::string& choice : choices) {
        if (longer.size() < most_names) longer.push_back(start + choice);
      }
    }
    growing = std::move(longer);
    i = end;
  }
  append(done, growing);
  std::erase(done, "");
  return done;
}

/// The first for the usual Python, or one near that. Others are mostly linters.
std::string choose_environment(const Words& names) {
  for (const char* python :
       {"py312", "312", "py311", "311", "py313", "313", "py310", "py3", "py"}) {
    for (const std::string& name : names) {
      if (has_item(words_of(replace_all(name, ".", ""), '-'), python)) return name;
    }
  }
  for (const char* sign : {"py3", "test"}) {
    for (const std::string& name : names) {
      if (name.starts_with(sign)) return name;
    }
  }
  return "py";
}

class IniReader {
 public:
  explicit IniReader(std::string_view text) {
    std::string section;
    Words* lines = nullptr;
    const std::string whole = replace_all(text, "\\\n", " ");
    for (const auto raw : split(whole, '\n')) {
      auto line = trim(raw.substr(0, raw.find(" #")));
      if (line.empty() || line[0] == '#' || line[0] == ';') continue;
      if (raw[0] == '[') {
        section = line.substr(1, line.find(']') - 1);
        lines = nullptr;
      } else if (raw[0] != ' ' && raw[0] != '\t') {
        const auto sign = std::min(line.find_first_of("=:"), line.size() - 1);
        lines = &sections_[section][plain_key(line.substr(0, sign))];
        line = trim(line.substr(sign + 1));
      }
      if (lines != nullptr && !line.empty()) lines->emplace_back(line);
    }
    Words listed = sections_["tox"]["envlist"];
    append(listed, sections_["tox:tox"]["envlist"]);
    name_ = choose_environment(expand_names(join(listed, ",")));
    for (const auto& entry : sections_) {
      if (has_item(expand_names(entry.first), "testenv:" + name_)) own_ = entry.first;
    }
  }

  std::optional<Task> task(const std::string& source) {
    if (own_ == "testenv" && !sections_.contains(own_)) return std::nullopt;
    Task made{.source = source};
    for (const std::string& line : value("setenv")) {
      const auto sign = line.find('=');
      if (sign != std::string::npos)
        env_[std::string(trim(line.substr(0, sign)))] = trim(line.substr(sign + 1));
    }
    made.env = env_;
    for (const std::string& line :
         sections_[sections_[own_].contains("setenv") ? own_ : "testenv"]["setenv"]) {
      const std::string name(trim(line.substr(0, line.find('='))));
      if (contains(line, cat("{env:", name, ":"))) made.defaults.insert(name);
    }
    for (const char* key : {"commandspre", "commands"}) {
      for (const std::string& line : value(key)) {
        Words words = split_command(replace_all(line, cat(Task::unknown, "/bin/"), ""));
        std::erase(words, "[]");
        made.commands.push_back(std::move(words));
      }
    }
    made.folder = join(value("changedir"), "");
    made.requirements = value("deps");
    made.extras = expand_names(join(value("extras"), ","));
    made.groups = expand_names(join(value("dependencygroups"), ","));
    return made;
  }

 private:
  Words value(const std::string& key) {
    return lines_of(sections_[own_].contains(key) ? own_ : "testenv", key);
  }

  /// As in "py312,py313-!cov: ...". The line itself if it has no condition.
  std::string_view if_it_applies(std::string_view line) const {
    const auto colon = line.find(':');
    const auto condition = line.substr(0, colon);
    if (colon == std::string_view::npos || !trim(line.substr(colon + 1, 1)).empty() ||
        contains_any(replace_all(condition, ", ", ","), {" ", "=", "\"", "'", "/"}))
      return line;
    const Words factors = words_of(name_, '-');
    const auto holds = [&](const std::string& choice) {
      return all_of(split(choice, '-'), [&](std::string_view factor) {
        return has_item(factors, factor.substr(factor[0] == '!' ? 1 : 0)) != (factor[0] == '!');
      });
    };
    return any_of(expand_names(condition), holds) ? trim(line.substr(colon + 1)) : "";
  }

  Words lines_of(const std::string& section, const std::string& key) {
    if (++references_ > 100) return {std::string(Task::unknown)};
    const auto lookup = [this](const std::string& name, const std::string& rest) {
      const auto end = name.find(']');
      if (name.starts_with('[') && end != std::string::npos)
        return join(lines_of(name.substr(1, end - 1), plain_key(name.substr(end + 1))), "\n");
      const auto set = env_.find(rest.substr(0, rest.find(':')));
      if (name == "env" && set != env_.end()) return set->second;
      if (plain_key(name) == "envname") return name_;
      return plain_key(name) == "envbindir" ? cat(Task::unknown, "/bin") : tox_value(name, rest);
    };
    Words lines;
    for (const std::string& line : Words(sections_[section][key]))
      append(lines, words_of(substituted(if_it_applies(line), lookup), '\n'));
    return lines;
  }

  std::map<std::string, std::map<std::string, Words>> sections_;
  std::string name_;
  std::string own_ = "testenv";
  Environment env_;
  int references_ = 0;
};

/// A table stands for what would be put in its place, which is its default here.
Words tox_texts(const document::Value& value) {
  const std::string& kind = value["replace"].text();
  if (is_one_of(kind, {"posargs", "env"})) return tox_texts(value["default"]);
  if (!value.members().empty()) return {std::string(Task::unknown)};
  if (!value.text().empty()) return {substituted(value.text(), tox_value)};
  Words texts;
  for (const document::Value& item : value.items()) append(texts, tox_texts(item));
  return texts;
}

std::optional<Task> from_table(const document::Value& tox, const std::string& source) {
  const document::Value& own = tox["env"][choose_environment(tox_texts(tox["env_list"]))];
  if (own.is_null() && tox["env_run_base"].is_null()) return std::nullopt;
  const auto value = [&](const char* key) {
    return (own.find(key) != nullptr ? own : tox["env_run_base"])[key];
  };
  Task made{.source = source,
            .folder = join(tox_texts(value("change_dir")), ""),
            .requirements = tox_texts(value("deps")),
            .extras = tox_texts(value("extras")),
            .groups = tox_texts(value("dependency_groups"))};
  for (const char* key : {"commands_pre", "commands"})
    append(made.commands, mapped(value(key).items(), tox_texts));
  for (Words& words : made.commands) std::erase(words, "");
  const document::Value variables = value("set_env");
  for (const auto& [name, text] : variables.members()) made.env[name] = join(tox_texts(text), "");
  return made;
}

}  // namespace

std::optional<Task> tox_task(const Files& files) {
  const document::Value tox = files.toml("pyproject.toml")["tool"]["tox"];
  const std::string settings = files.text("setup.cfg");
  if (files.has("tox.ini")) return IniReader(files.text("tox.ini")).task("tox.ini");
  if (contains(settings, "[tox:tox]")) return IniReader(settings).task("setup.cfg");
  if (const std::string& ini = tox["legacy_tox_ini"].text(); !ini.empty()) {
    // The whole of it may be indented.
    const auto start = std::min(ini.find('['), ini.size());
    const std::string margin = ini.substr(0, start).substr(ini.rfind('\n', start) + 1);
    return IniReader(replace_all("\n" + ini, "\n" + margin, "\n")).task("pyproject.toml");
  }
  return tox.is_null() ? from_table(files.toml("tox.toml"), "tox.toml")
                       : from_table(tox, "pyproject.toml");
}

}  // namespace cordon::ecosystems::python

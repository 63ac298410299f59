#include "project/write.hpp"

#include "base/document/value.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::project {
namespace {

using Words = std::vector<std::string>;

/// With an escape for each character that an editor or a terminal would hide.
std::string in_quotes(const std::string& text) {
  const std::string plain = document::serialize(text);
  std::string made;
  for (std::string_view rest = plain; !rest.empty();) {
    const auto one = rest.substr(0, std::max<std::size_t>(character_length(rest), 1));
    rest.remove_prefix(one.size());
    unsigned code = static_cast<unsigned char>(one[0]) & (0x7fU >> one.size());
    for (const unsigned char next : one.substr(1)) code = code << 6U | (next & 0x3fU);
    const bool is_hidden = one.size() > 1 && printable(one) != one;
    made += is_hidden ? "\\u" + to_hex(cat(static_cast<char>(code >> 8U), static_cast<char>(code)))
                      : std::string(one);
  }
  return made;
}

std::string scalar(const std::string& text) {
  const bool is_plain =
      !contains_any(text, {": ", " #"}) && !text.ends_with(':') && !has_control_character(text) &&
      text == trim(text) && !is_one_of(lowercase(text), {"null", "~", "-"}) &&
      !contains("*&!|>'\"%@`[]{},#?:", text.substr(0, 1)) && !text.starts_with("- ");
  return is_plain && printable(text) == text ? text : in_quotes(text);
}

std::string in_brackets(const Words& items) {
  const auto item = [](const std::string& text) {
    return contains_any(text, {",", "[", "]", "{", "}", "?", ":"}) ? in_quotes(text) : scalar(text);
  };
  return cat("[", join(mapped(items, item), ", "), "]");
}

class Writer {
 public:
  explicit Writer(const Remarks& remarks) : remarks_(remarks) {}

  std::string write(const Config& config) {
    if (remarks_.has_yamllint) comment(0, "yamllint disable-file");
    comment(0, "'cordon verify' runs this in a copy of the repository, without a network.");
    for (const Tool& tool : remarks_.tools)
      comment(0, cat(tool.name, " ", tool.version, " comes from ", tool.source));
    for (const LeftOut& gap : remarks_.gaps)
      comment(0, cat("Left out: ", gap.source, ", since ", gap.why));
    open("verification");
    std::vector<Service> services;
    for (const Profile& profile : config.profiles) {
      add_profile(profile, &profile == config.profiles.data());
      for (const Service& service : profile.services) {
        if (!has_item(mapped(services, &Service::name), service.name)) services.push_back(service);
      }
    }
    add_environment(config);
    if (!services.empty()) open("services");
    for (const Service& service : services) add_service(service);
    if (!services.empty() || remarks_.offered.empty()) return text_;
    margin_ = "# ";
    line(0, "services:");
    for (const Service& service : remarks_.offered) add_service(service);
    return text_;
  }

 private:
  void line(std::size_t depth, std::string_view content) {
    text_ += cat(margin_, std::string(2 * depth, ' '), content, '\n');
  }

  void comment(std::size_t depth, const std::string& content) {
    line(depth, "# " + printable(content));
  }

  void open(const char* key) {
    if (remarks_.has_prettier) comment(0, "prettier-ignore");
    line(0, cat(key, ":"));
  }

  /// Once for what follows from one file.
  void note_source(std::size_t depth, const std::string& source) {
    const std::string file = source.substr(0, source.rfind(':'));
    if (!source.empty() && std::exchange(last_file_, file) != file)
      comment(depth, "From " + source);
  }

  void list(std::size_t depth, std::string_view key, const Words& items) {
    if (items.empty()) return;
    const std::string short_form = in_brackets(items);
    if (short_form.size() + key.size() + 2 * depth < 70 && !contains(short_form, "\""))
      return line(depth, cat(key, ": ", short_form));
    line(depth, cat(key, ":"));
    for (const std::string& item : items) line(depth + 1, "- " + scalar(item));
  }

  void variables(std::size_t depth, const Environment& env) {
    if (!env.empty()) line(depth, "env:");
    for (const auto& [name, value] : env) line(depth + 1, cat(scalar(name), ": ", scalar(value)));
  }

  /// A script that would need quotes is easier to read as a block.
  void script(std::size_t depth, const char* start, const std::string& text, std::size_t inner) {
    const bool is_a_block =
        scalar(text) != text && text == trim(text) && !contains(text, "\n\n") &&
        all_of(split(text, '\n'), [](auto one) { return printable(one) == one; });
    line(depth, cat(start, is_a_block ? "|-" : scalar(text)));
    for (const auto one : split(is_a_block ? std::string_view(text) : "", '\n')) line(inner, one);
  }

  void add_commands(std::string_view key, const std::vector<Command>& commands) {
    if (!commands.empty()) line(2, cat(key, ":"));
    last_file_.clear();
    for (const Command& command : commands) {
      note_source(3, command.source);
      const bool is_a_map = !command.in.empty() || !command.env.empty();
      script(3, is_a_map ? "- run: " : "- ", command.run, is_a_map ? 5 : 4);
      if (!command.in.empty()) line(4, "in: " + scalar(command.in));
      variables(4, command.env);
    }
  }

  void add_profile(const Profile& profile, bool is_first) {
    line(1, scalar(profile.name) + ":");
    list(2, "requires", mapped(profile.programs, &Program::name));
    list(2, "services", mapped(profile.services, &Service::name));
    if (is_first && profile.services.empty() && !remarks_.offered.empty())
      text_ += cat("#     services: ", in_brackets(mapped(remarks_.offered, &Service::name)), '\n');
    add_commands("compile", profile.compile);
    add_commands("commands", profile.commands);
    if (profile.tests != TestRule::required)
      comment(2, remarks_.no_tests + ". With a test command, make this 'required'.");
    line(2, profile.tests == TestRule::required ? "tests: required" : "tests: none");

    list(2, "cache", profile.cache);
    if (is_first && profile.env.size() > 1 && !remarks_.env_source.empty())
      comment(2, "From " + remarks_.env_source);
    variables(2, profile.env);
    if (!profile.matrix.empty()) line(2, "matrix:");
    for (std::size_t i = 0; i < profile.matrix.size(); ++i) {
      const Axis& axis = profile.matrix[i];
      if (i == 0 || profile.matrix[i - 1].kind != axis.kind)
        line(3, axis.kind == Axis::Kind::tool ? "tools:" : "env:");
      list(4, scalar(axis.name), axis.values);
    }
  }

  void add_environment(const Config& config) {
    const std::string before = text_;
    open("environment");
    const std::size_t size = text_.size();
    if (config.base) line(1, "base: " + scalar(*config.base));
    list(1, "components", mapped(config.components.value_or(Environment()), [](const auto& entry) {
           return entry.first.empty() ? "." : entry.first;
         }));
    last_file_.clear();
    if (!config.packages.empty()) note_source(1, config.packages.begin()->second);
    list(1, "packages", mapped(config.packages, &Environment::value_type::first));
    const bool has_python = config.python_requirements || !config.python_packages.empty() ||
                            !config.python_groups.empty();
    if (has_python || !config.node_packages.empty()) note_source(1, remarks_.packages_source);
    if (has_python) line(1, "python:");
    list(2, "requirements", config.python_requirements.value_or(Words()));
    list(2, "packages", config.python_packages);
    list(2, "groups", config.python_groups);
    if (!config.node_packages.empty()) line(1, "node:");
    list(2, "packages", config.node_packages);
    if (text_.size() == size) text_ = before;
  }

  void add_service(const Service& service) {
    comment(1, "From " + service.source);
    line(1, scalar(service.name) + ":");
    if (service.image) line(2, "image: " + scalar(*service.image));
    if (service.entrypoint) line(2, "entrypoint: " + in_brackets(*service.entrypoint));
    list(2, "command", service.arguments);
    variables(2, service.env);
    list(2, "writable", service.writable);
    if (service.ready_port || !service.ready_command.empty()) line(2, "ready:");
    if (service.ready_port) line(3, cat("port: ", *service.ready_port));
    const Words& check = service.ready_command;
    if (!check.empty() && check == shell(check.back()).argv)
      return script(3, "command: ", check.back(), 4);
    list(3, "command", check);
  }

  const Remarks& remarks_;
  std::string text_;
  std::string margin_;
  std::string last_file_;
};

}  // namespace

std::string to_yaml(const Config& config, const Remarks& remarks) {
  return Writer(remarks).write(config);
}

}  // namespace cordon::project

#include "environment/activate.hpp"

namespace cordon::environment {
namespace {

using policy::Activation;

// Each program of the components becomes a link to the switch.
constexpr const char* link_programs =
    R"sh(mkdir "$own" && printf %s "$switch" > "$own/.switch" && chmod +x "$own/.switch" && IFS=: &&
for file in $(for name in $tools; do printf %s: "$(command -v "$name")"; done; for bin in $folders; do printf %s: "$bin"/*; done); do [ ! -x "$file" ] || ln -sf .switch "$own/${file##*/}"; done)sh";

/// A shell function that takes a folder's path, and sets the variables of the component there.
std::string chooser(std::vector<Activation> all) {
  std::stable_sort(all.begin(), all.end(),
                   [](auto& a, auto& b) { return a.folder.size() > b.folder.size(); });
  std::map<std::string, std::string> known;  // A value that the command has set itself stays.
  for (const Activation& one : all) {
    for (const auto& [name, value] : one.env) known[name] += "|" + shell_word(value);
  }
  std::string script = "choose() { case $1/ in\n";
  for (const Activation& one : all) {
    script += cat("\"$top\"/", one.folder.empty() ? "" : shell_word(one.folder + '/'), "*)\n");
    for (const Activation& beside : all) {
      if (beside.folder != one.folder) continue;
      for (const auto& [name, value] : beside.env)
        script += cat("case $", name, " in ''", known[name], ") export ", name, "=",
                      shell_word(value), ";; esac\n");
      for (const std::string& folder : beside.path)
        script += cat("mine=$mine", shell_word(folder), ":\n");
    }
    script += one.folder.empty() ? "false;;\n" : "true;;\n";
  }
  return script + "*) false;; esac; }\n";
}

project::Command switch_for(const std::vector<Activation>& all) {
  std::set<std::string> tools;
  std::set<std::string> folders;
  for (const Activation& one : all) {
    folders.insert(one.path.begin(), one.path.end());
    if (const auto* ecosystem = ecosystems::named(one.ecosystem))
      tools.insert(ecosystem->tools.begin(), ecosystem->tools.end());
  }
  const std::string script =
      cat("#!/bin/sh\nown=", policy::inside::switches, " top=$(cd ", policy::inside::workspace,
          " && pwd -P) here=$(pwd -P) mine=\n", chooser(all), R"sh(choose "$here" || for word; do
  [ ! -e "$word" ] || { mine=; choose "$here/${word#./}"; break; }; done
before=${PATH%%"$own":*} after=${PATH#*"$own":}
real=$(PATH=$mine$after; command -v "${0##*/}") && [ "${real%/*}" != "$own" ] ||
  { echo "${0##*/}: not found" >&2; exit 127; }
PATH=$before$own:$mine$after exec "$real" "$@"
)sh");
  return {link_programs,
          "",
          {{"own", policy::inside::switches},
           {"switch", script},
           {"tools", join(tools, ":")},
           {"folders", join(folders, ":")}}};
}

bool needs_a_switch(const std::vector<Activation>& all) {
  const auto family_of = [](const Activation& one) {
    const ecosystems::Ecosystem* ecosystem = ecosystems::named(one.ecosystem);
    return ecosystem == nullptr ? "" : ecosystem->family;
  };
  return any_of(all, [&](const Activation& one) {
    const auto is_a_rival = [&](const Activation& other) {
      return other.folder != one.folder && family_of(other) == family_of(one);
    };
    return !one.folder.empty() && (!one.borrowed_from.empty() || any_of(all, is_a_rival));
  });
}

}  // namespace

void activate(Provided& made) {
  policy::Additions& additions = made.additions;
  // The root's packages serve every folder. After them, so do all that were fetched.
  std::vector<std::string> path;
  Environment env;
  for (const bool of_root : {true, false}) {
    for (const policy::Activation& one : additions.activations) {
      if (one.folder.empty() != of_root || !(of_root || one.borrowed_from.empty())) continue;
      env.insert(one.env.begin(), one.env.end());
      std::copy_if(one.path.begin(), one.path.end(), std::back_inserter(path),
                   [&](auto& folder) { return !has_item(path, folder); });
    }
  }
  env.merge(additions.env);
  additions.env = std::move(env);
  additions.path_front.insert(additions.path_front.begin(), path.begin(), path.end());
  if (!needs_a_switch(additions.activations)) return;
  additions.path_front.insert(additions.path_front.begin(), policy::inside::switches);
  made.install.push_back(switch_for(additions.activations));
}

}  // namespace cordon::environment

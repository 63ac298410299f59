// Autoconf and Automake.
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::autotools {
namespace {

/// The text of the files from which its makefiles are made.
std::string templates_of(const Files& files) {
  std::string text;
  for (const std::string& path : files.list()) {
    if (path.ends_with(".am") || is_one_of(base_name(path), {"Makefile.in", "GNUmakefile.in"}))
      text += '\n' + files.text(path);
  }
  return text;
}

Words programs_for(const std::string& macros, bool generates) {
  Words programs{"cc", "make"};
  const auto add_if = [&](const char* program, std::initializer_list<std::string_view> signs) {
    if (contains_any(macros, signs)) programs.emplace_back(program);
  };
  add_if("c++", {"AC_PROG_CXX"});
  add_if("pkg-config", {"PKG_CHECK_", "PKG_PROG_"});
  add_if("bison", {"AC_PROG_YACC", "AX_PROG_BISON"});
  add_if("flex", {"_PROG_LEX", "AX_PROG_FLEX"});
  if (!generates) return programs;
  append(programs, {"autoreconf", "automake"});
  add_if("libtoolize", {"LT_INIT", "_PROG_LIBTOOL"});
  add_if("autopoint", {"AM_GNU_GETTEXT"});
  return programs;
}

Suggestion suggest(const Files& files) {
  const std::string templates = templates_of(files);
  // Automake's rules would make a committed `configure` again, with the very version that made it.
  const bool generates = !files.is_listed("configure") || files.has("Makefile.am");
  Suggestion made{
      .programs = programs_for(files.text("configure.ac") + files.text("configure.in"), generates)};
  for (const char* script : {"autogen.sh", "bootstrap.sh", "buildconf.sh"}) {
    if (generates && made.compile.empty() && files.is_listed(script))
      made.compile = {cat("NOCONFIGURE=1 ",
                          contains(files.text(script).substr(0, 30), "bash") ? "bash" : "sh", " ./",
                          script)};
  }
  if (generates && made.compile.empty()) made.compile = {"autoreconf --force --install"};
  append(made.compile, {"./configure", "make -j\"$(nproc)\""});
  const bool has_own_rule = contains_any(templates, {"\ncheck:", "\ncheck-local:"});
  if (has_own_rule || contains(templates, "TESTS")) {
    made.commands = {"make check"};
  } else if (contains(templates, "\ntest:")) {
    made.commands = {"make test"};
  } else {
    made.no_tests = "no makefile has TESTS, or a target such as 'check'";
  }
  if (!has_own_rule && contains(templates, "check_PROGRAMS"))
    made.compile.emplace_back("make -j\"$(nproc)\" check TESTS=");
  return made;
}

}  // namespace

extern const Ecosystem ecosystem{
    .name = "Autotools",
    .family = "C",
    .manifests = {"configure.ac", "configure.in"},
    .programs = {"autoreconf", "configure"},
    .is_a_build_system = true,
    .builds_subfolders = true,
    .suggest = suggest,
    .only_builds = [](const Files&, const Call&) { return true; },
    .purpose =
        [](const Files&, const Call& call) {
          const bool is_its =
              is_one_of(call.name(), {"autoreconf", "configure", "autogen.sh", "buildconf.sh"});
          return Purpose{.kind = is_its ? Purpose::Kind::builds : Purpose::Kind::unknown};
        }};

}  // namespace cordon::ecosystems::autotools
